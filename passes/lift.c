// Runs before check_bounds: a reduction that leaves its guard behind then gets guards of its own.

#include "passes/rewrites.h"

const Value *materialise(Context *context, StageList *stages, const char *name,
                         const Value *value) {
    VarList vars = value_free_vars(context, value);
    sort_vars(vars);
    Stage *stage = stage_new(context, format(context, "%s_%d", name, stages->count), vars, value);
    PUSH(context, *stages, stage);
    return value_load(context, stage->tensor, index_each_var(context, vars));
}

typedef struct {
    Context *context;
    StageList *stages;
    const Tensor *owner;
    const Value *kept; // the reduction that stays
    Map done[2];       // by whether a reduction may stay
} Lifter;

static const Value *lift(Lifter *lifter, const Value *value, bool may_stay) {
    Context *context = lifter->context;
    const Value *result = map_get(&lifter->done[may_stay], value);
    if (result)
        return result;

    Value fields = *value;
    for (int i = 0; i < op_info(value->op)->arity; i++)
        fields.args[i] = lift(lifter, value->args[i],
                              may_stay && value->op != OP_GUARD && value->op != OP_REDUCE);
    result = value_make(context, fields);
    if (value->op == OP_REDUCE && may_stay && !lifter->kept) {
        lifter->kept = result;
    } else if (value->op == OP_REDUCE) {
        result = materialise(context, lifter->stages, lifter->owner->name, result);
        result->tensor->place = lifter->owner->place;
        result->tensor->label = lifter->owner->label ? lifter->owner->label : lifter->owner->name;
    }
    map_put(context, &lifter->done[may_stay], value, result);
    return result;
}

static int count_reductions(Context *context, const Value *value) {
    ValueList nodes = value_nodes(context, value);
    int count = 0;
    EACH (node, nodes)
        count += (*node)->op == OP_REDUCE;
    return count;
}

void lift_reductions(Program *program) {
    Context *context = program->context;
    StageList stages = {0};
    EACH (stage, program->stages) {
        const Value *value = (*stage)->value;
        // Among several, none stays: fuse_stages knows better which to take back.
        Lifter lifter = {.context = context, .stages = &stages, .owner = (*stage)->tensor};
        (*stage)->value =
            lift(&lifter, value, value->op == OP_REDUCE || count_reductions(context, value) == 1);
        PUSH(context, stages, *stage);
    }
    program->stages = stages;
}
