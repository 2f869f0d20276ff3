// The outside of a function: its tasks, the blocks of its reduction, and the packs in those.
#include "ir/simplify.h"
#include "passes/lower/lower.h"

static Statement *add_loop(Context *context, Block *block, const Var *var) {
    return add_statement(context, block, (Statement){.kind = STATEMENT_LOOP, .var = var});
}

static Tensor *add_scratch(Lowering *lowering, Tensor *tensor) {
    Function *function = lowering->function;
    PUSH(lowering->context, function->scratch, (Scratch){tensor, function->scratch_bytes});
    function->scratch_bytes += placed_bytes(tensor);
    return tensor;
}

// Numbers the blocks of the outputs as tasks, and returns the variable that counts them.
static const Var *number_tasks(Lowering *lowering) {
    const int *order = lowering->nest->block_order;
    Context *context = lowering->context;
    int64_t counts[MAX_VARS], tasks = 1;
    for (int i = 0; i < lowering->nest->outputs; i++)
        tasks *= counts[i] = block_count(lowering->nest, lowering->schedule, order[i]);
    const Var *task = var_new(context, "task", tasks, 0);
    const Index *number = tasks > 1 ? index_var(context, task) : index_constant(context, 0);
    IndexList blocks = index_unflatten(context, number, counts, lowering->nest->outputs);
    for (int i = 0; i < blocks.count; i++)
        lowering->block[order[i]] =
            counts[i] > 1 ? simplify_index(context, blocks.items[i]) : index_constant(context, 0);
    return task;
}

static Block *open_reduction_blocks(Lowering *lowering, Block *out) {
    Context *context = lowering->context;
    const Nest *nest = lowering->nest;
    for (int i = nest->outputs; i < nest->vars.count; i++) {
        int v = nest->block_order[i];
        int64_t count = block_count(nest, lowering->schedule, v);
        lowering->block[v] = index_constant(context, 0);
        if (count == 1)
            continue;
        const Var *block =
            var_new(context, format(context, "%s_block", nest->vars.items[v]->name), count, 0);
        lowering->block[v] = index_var(context, block);
        out = &add_loop(context, out, block)->body;
        if (lowering->partials)
            continue;
        int64_t size = (int64_t)count_sums(lowering) * nest->lanes;
        for (int output = 0; output < nest->outputs; output++)
            size *= tiles_per_block(lowering->schedule, output);
        lowering->partials =
            add_scratch(lowering, tensor_new(context, "partial_sums", nest->type, &size, 1));
    }
    return out;
}

static const Var *lower_task(Lowering *lowering, const Membership *membership, Block *out);

static void lower_pack(Lowering *lowering, const Access *access, Block *out) {
    Planner *planner = lowering->planner;
    Pack pack = make_pack(lowering, access);
    PUSH(lowering->context, lowering->packs, pack);
    if (packing_of(lowering->nest, lowering->schedule, access) == PACK_AHEAD) {
        plan_copy(planner, pack.stage);
        return;
    }
    add_scratch(lowering, pack.stage->tensor);
    Candidates copy = schedule_pack(&planner->scheduler, pack.stage, lowering->nest);
    Lowering copying = {planner, planner->context, lowering->function, copy.nest,
                        .schedule = copy.schedules.items};
    Statement *loop = add_loop(lowering->context, out, NULL);
    loop->var = lower_task(&copying, NULL, &loop->body);
}

// Returns the variable that says which task it is.
static const Var *lower_task(Lowering *lowering, const Membership *membership, Block *out) {
    const Nest *nest = lowering->nest;
    lowering->lanes = NEW_ARRAY(lowering->context, const Var *, nest->lanes + 1);
    const Var *task = number_tasks(lowering);
    out = open_reduction_blocks(lowering, out);
    EACH (access, nest->accesses)
        if (packing_of(nest, lowering->schedule, access) != PACK_NONE)
            lower_pack(lowering, access, out);
    flatten_stage(lowering);
    plan_row_prefetches(lowering);
    plan_lookaheads(lowering, membership);
    lower_tiles(lowering, 0, out);
    return task;
}

// Loops of one turn give the variables the digits of the function's task. Returns their body.
static Block *bind_digits(Context *context, Function *function, VarList vars) {
    Block *out = &function->body;
    int64_t *counts = NEW_ARRAY(context, int64_t, vars.count);
    for (int k = 0; k < vars.count; k++)
        counts[k] = vars.items[k]->extent;
    function->task = var_new(context, "block", (int64_t)var_points(vars), 0);
    IndexList digits =
        index_unflatten(context, index_var(context, function->task), counts, vars.count);
    for (int k = 0; k < vars.count; k++) {
        Statement *loop = add_loop(context, out, vars.items[k]);
        PUSH(context, loop->lower, digits.items[k]);
        PUSH(context, loop->upper, index_offset(context, digits.items[k], 1));
        out = &loop->body;
    }
    return out;
}

Function *lower_function(Planner *planner, const Nest *nest, const Schedule *schedule,
                         const Membership *membership) {
    Context *context = planner->context;
    Function *function = NEW(context, Function);
    function->lanes = nest->lanes;
    Lowering lowering = {planner, context, function, nest, .schedule = schedule};
    if (!membership) {
        function->task = lower_task(&lowering, NULL, &function->body);
        return function;
    }
    PUSH_ALL(context, function->scratch, membership->locals);
    function->scratch_bytes = membership->local_bytes;
    Block body = {0};
    VarList loops = {0};
    PUSH_ALL(context, loops, nest->stage->region->blocks);
    PUSH(context, loops, lower_task(&lowering, membership, &body));
    Block *out =
        bind_digits(context, function, LIST_OF(VarList, loops.items, membership->task_loops));
    for (int k = membership->task_loops; k < loops.count; k++)
        out = &add_loop(context, out, loops.items[k])->body;
    *out = body;
    return function;
}
