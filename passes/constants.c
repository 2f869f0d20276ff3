// Work on constants alone is done once, when the kernel is set up.
#include "passes/analysis.h"
#include "passes/rewrites.h"
#include "passes/substitute.h"

static bool reads_only_constants(Context *context, const Stage *stage) {
    TensorList reads = stage_reads(context, stage);
    EACH (tensor, reads)
        if (!(*tensor)->is_constant)
            return false;
    return true;
}

// Whether storing the value takes no more room than the constants that it reads.
static bool is_worth_storing(Context *context, const Value *value) {
    ValueList nodes = value_nodes(context, value);
    double largest = 0;
    EACH (node, nodes)
        if ((*node)->op == OP_LOAD && (double)(*node)->tensor->size > largest)
            largest = (double)(*node)->tensor->size;
    VarList vars = value_free_vars(context, value);
    bool computes = value->op == OP_REDUCE || value_cost(context, value) > 0;
    return computes && vars.count <= MAX_RANK && var_points(vars) <= largest;
}

// Moves out the largest parts that read only constants. What is under a guard stays, since it may
// be safe only there.
static const Value *hoist(Context *context, const Map *changing, Map *done, StageList *stages,
                          const Stage *owner, const Value *value) {
    const Value *result = map_get(done, value);
    if (result)
        return result;
    if (!map_get(changing, value) && is_worth_storing(context, value)) {
        result = materialise(context, stages, owner->tensor->name, value);
        result->tensor->is_constant = true;
    } else {
        Value fields = *value;
        for (int i = 0; i < op_info(value->op)->arity && value->op != OP_GUARD; i++)
            fields.args[i] = hoist(context, changing, done, stages, owner, value->args[i]);
        result = value_make(context, fields);
    }
    map_put(context, done, value, result);
    return result;
}

static void hoist_parts(Context *context, StageList *stages, Stage *stage) {
    Map changing = {0}, done = {0};
    ValueList nodes = value_nodes(context, stage->value);
    EACH (node, nodes) {
        bool changes = (*node)->op == OP_LOAD && !(*node)->tensor->is_constant;
        for (int i = 0; i < op_info((*node)->op)->arity; i++)
            changes |= map_get(&changing, (*node)->args[i]) != NULL;
        if (changes)
            map_put(context, &changing, *node, *node);
    }
    stage->value = hoist(context, &changing, &done, stages, stage, stage->value);
}

void hoist_constants(Program *program) {
    Context *context = program->context;
    StageList stages = {0};
    EACH (stage, program->stages) {
        Tensor *tensor = (*stage)->tensor;
        tensor->is_constant = !tensor->is_output && reads_only_constants(context, *stage);
        if (!tensor->is_constant)
            hoist_parts(context, &stages, *stage);
        PUSH(context, stages, *stage);
    }
    program->stages = stages;
}
