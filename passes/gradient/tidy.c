// Changes that only make a gradient easier to read.
#include "ir/integers.h"
#include "passes/analysis.h"
#include "passes/gradient/phases.h"
#include "passes/substitute.h"

static Tensor *successor_of(const Map *successors, Tensor *tensor) {
    while (map_get(successors, tensor))
        tensor = map_get(successors, tensor);
    return tensor;
}

static const Value *load_successor(Context *context, const Value *load, const void *successors) {
    return value_padded_load(context, successor_of(successors, load->tensor), load->indices,
                             load->padding);
}

static bool is_copy(Context *context, const Stage *stage) {
    const Value *load = stage->value;
    return load->op == OP_LOAD && SAME_ITEMS(load->indices, stage->store) &&
           same_integers(tensor_shape(context, load->tensor), tensor_shape(context, stage->tensor));
}

void merge_copies(Program *program, StageList adjoints, const Map *unnamed, TensorList results) {
    Context *context = program->context;
    Map stage_of = {0}, successors = {0}, dropped = {0};
    EACH (stage, adjoints)
        map_put(context, &stage_of, (*stage)->tensor, *stage);
    EACH (each, adjoints) {
        Tensor *copy = (*each)->tensor;
        Tensor *original =
            is_copy(context, *each) ? successor_of(&successors, (*each)->value->tensor) : NULL;
        Stage *source = original ? map_get(&stage_of, original) : NULL;
        if (!source || original == copy || tensor_position(results, original) >= 0)
            continue;
        bool takes_over = tensor_position(results, copy) >= 0 || map_get(unnamed, original);
        map_put(context, &successors, takes_over ? original : copy, takes_over ? copy : original);
        source->tensor = takes_over ? copy : original;
        map_put(context, &stage_of, source->tensor, source);
        map_add(context, &dropped, *each);
    }
    StageList stages = program_take_stages(program);
    EACH (stage, stages) {
        replace_loads(context, *stage, load_successor, &successors);
        if (!map_get(&dropped, *stage))
            program_add_stage(program, *stage);
    }
}

static const Value *with_widest_padding(Context *context, const Value *load, const void *paddings) {
    const int64_t *widest = map_get(paddings, load->tensor);
    return widest ? value_padded_load(context, load->tensor, load->indices, widest) : load;
}

// A read that data could take out of range must keep its own.
void share_padding(Program *program) {
    Context *context = program->context;
    Map paddings = {0}, checked = {0};
    EACH (stage, program->stages)
        EACH_NODE (load, context, (*stage)->value)
            if (load->tensor && any_has_data(load->indices))
                map_add(context, &checked, load->tensor);
    EACH (stage, program->stages)
        EACH_NODE (load, context, (*stage)->value) {
            if (!load->padding || map_get(&checked, load->tensor))
                continue;
            if (!map_get(&paddings, load->tensor))
                map_put(context, &paddings, load->tensor, NEW_ARRAY(context, int64_t, MAX_RANK));
            int64_t *widest = map_get(&paddings, load->tensor);
            for (int axis = 0; axis < load->indices.count; axis++)
                widest[axis] = max64(widest[axis], load->padding[axis]);
        }
    EACH (stage, program->stages)
        replace_loads(context, *stage, with_widest_padding, &paddings);
}
