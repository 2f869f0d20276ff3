// Where a part of a concatenation is a tensor that others read too, it cannot be fused. It is kept
// inside the concatenation instead, and the copy goes.
#include "passes/analysis.h"
#include "passes/rewrites.h"
#include "passes/substitute.h"

// Whether the stage copies a whole intermediate tensor, axis for axis, into part of another.
static bool copies_into_part(const Stage *stage) {
    const Value *load = stage->value;
    if (load->op != OP_LOAD || stage->domain.count > 0)
        return false;
    const Tensor *source = load->tensor;
    if (source->is_input || source->is_output || source->is_constant ||
        source->rank != stage->tensor->rank || source->size == 0 ||
        source->size >= stage->tensor->size || var_points(stage->vars) != (double)source->size)
        return false;
    for (int axis = 0; axis < source->rank; axis++) {
        const Index *from = load->indices.items[axis], *to = stage->store.items[axis];
        bool is_whole = from->range.min == 0 && from->range.max == source->shape[axis] - 1;
        if (!is_whole || from->terms.count > 1 || to->terms.count != from->terms.count ||
            (from->terms.count == 1 &&
             (!index_as_var(from) || index_coefficient(to, index_as_var(from)) != 1)))
            return false;
    }
    return true;
}

// The same element in the tensor that `copy` wrote.
static IndexList moved(Context *context, const Stage *copy, IndexList subscripts) {
    IndexList result = {0};
    for (int axis = 0; axis < subscripts.count; axis++)
        PUSH(context, result,
             index_offset(context, subscripts.items[axis], copy->store.items[axis]->constant));
    return result;
}

static void follow_copies(Context *context, const Map *copies, Stage *stage) {
    const Stage *copy = map_get(copies, stage->tensor);
    if (copy) {
        stage->tensor = copy->tensor;
        stage->store = moved(context, copy, stage->store);
    }
    Map replacements = {0};
    ValueList nodes = value_nodes(context, stage->value);
    EACH (node, nodes)
        if ((*node)->tensor && (copy = map_get(copies, (*node)->tensor)))
            map_put(context, &replacements, *node,
                    value_load(context, copy->tensor, moved(context, copy, (*node)->indices)));
    stage->value = replace_values(context, &replacements, stage->value);
}

void concatenate_in_place(Program *program) {
    Context *context = program->context;
    Map copies = {0}; // a tensor to the stage that would have copied it to its final place
    for (int i = program->stages.count - 1; i >= 0; i--) {
        Stage *stage = program->stages.items[i];
        if (!copies_into_part(stage) || stage->tensor->is_constant ||
            map_get(&copies, stage->value->tensor))
            continue;
        follow_copies(context, &copies, stage);
        map_put(context, &copies, stage->value->tensor, stage);
        program->stages.items[i] = NULL;
    }

    StageList stages = {0};
    EACH (stage, program->stages)
        if (*stage) {
            follow_copies(context, &copies, *stage);
            PUSH(context, stages, *stage);
        }
    program->stages = stages;
}
