#include "passes/schedule/nest.h"

#include <math.h>

#include "passes/analysis.h"
#include "passes/simplify.h"

enum { MAX_CASES = 8, REGION_GAP_BYTES = 1024 };

static void find_uses(const Nest *nest, const Index *index, int64_t *coefficients, VarSet *uses,
                      VarSet *tangled) {
    for (int v = 0; v < nest->vars.count; v++) {
        coefficients[v] = index_coefficient(index, nest->vars.items[v]);
        *uses |= (VarSet)index_uses(index, nest->vars.items[v]) << v;
        *tangled |= (VarSet)!index_is_linear_in(index, nest->vars.items[v]) << v;
    }
}

// The common factor of the coefficients of some variables.
static int64_t common_step(const int64_t *coefficients, VarSet vars) {
    int64_t step = 0;
    for (; vars; vars &= vars - 1)
        step = gcd64(step, coefficients[__builtin_ctz(vars)]);
    return step;
}

Window window_of(const Nest *nest, const Index *subscript) {
    int64_t coefficients[MAX_VARS];
    VarSet vars = 0, tangled = 0;
    find_uses(nest, subscript, coefficients, &vars, &tangled);
    for (int v = 0; v < nest->vars.count;
         v++) // one that stays between the others' steps is a phase
        if (abs64(coefficients[v]) * (nest->extent[v] - 1) <
            common_step(coefficients, vars & ~(1U << v)))
            vars &= ~(1U << v);

    Window window = {.vars = vars, .step = common_step(coefficients, vars), .length = 1};
    double points = 1;
    for (int v = 0; v < nest->vars.count && !tangled; v++)
        if (has_var(vars, v)) {
            points *= (double)nest->extent[v];
            window.length += abs64(coefficients[v]) / window.step * (nest->extent[v] - 1);
        }
    return (double)window.length < points ? window : (Window){.step = 1, .length = 1};
}

// A packed copy has an axis for each window and for each other variable. It must not be much larger
// than the tensor, or it would be an im2col matrix.
static bool can_pack(const Nest *nest, Access *access) {
    const Value *load = padded_load(access->operand);
    double size = 1;
    int appearances[MAX_VARS] = {0};
    EACH (subscript, load->indices) {
        Window window = window_of(nest, *subscript);
        access->windowed |= window.vars;
        size *= (double)window.length;
        for (int v = 0; v < nest->vars.count; v++)
            appearances[v] += index_uses(*subscript, nest->vars.items[v]);
    }
    for (int v = 0; v < nest->vars.count; v++) {
        if ((has_var(access->windowed, v) && appearances[v] > 1) ||
            (appearances[v] > 0) != has_var(access->uses, v))
            return false;
        size *= has_var(access->uses & ~access->windowed, v) ? (double)nest->extent[v] : 1;
    }
    return access->uses && size <= 2 * (double)load->tensor->size + 4096;
}

static void add_access(Nest *nest, Tensor *tensor, IndexList subscripts, const Value *operand,
                       bool in_reduction) {
    const Index *position = element_position(nest->context, tensor, subscripts);
    EACH (earlier, nest->accesses)
        if (operand && earlier->tensor == tensor && earlier->in_reduction == in_reduction &&
            index_is_constant(index_sub(nest->context, position, earlier->position))) {
            earlier->copies++;
            earlier->can_pack = false;
            return;
        }

    Access access = {.tensor = tensor,
                     .operand = operand,
                     .position = position,
                     .copies = 1,
                     .in_reduction = in_reduction};
    find_uses(nest, position, access.stride, &access.uses, &access.tangled);
    for (int v = 0; v < nest->vars.count; v++) {
        if (!has_var(access.uses, v))
            continue;
        if (has_var(access.tangled, v) && access.stride[v] == 0)
            access.stride[v] = tensor->size / nest->extent[v] + 1; // a guess, for the cost model
        int at = access.used_count++;
        for (; at > 0 && abs64(access.stride[access.by_stride[at - 1]]) > abs64(access.stride[v]);
             at--)
            access.by_stride[at] = access.by_stride[at - 1];
        access.by_stride[at] = v;
    }
    access.can_pack = in_reduction && can_pack(nest, &access) && nest->accesses.count < MAX_PACKS;
    PUSH(nest->context, nest->accesses, access);
}

static void add_loads(Nest *nest, const Value *value, bool in_reduction, Map *seen) {
    if ((value->op == OP_REDUCE && !in_reduction) || map_get(seen, value))
        return;
    map_put(nest->context, seen, value, value);
    const Value *load = padded_load(value);
    if (load)
        add_access(nest, load->tensor, load->indices, value, in_reduction);
    else
        for (int i = 0; i < op_info(value->op)->arity; i++)
            add_loads(nest, value->args[i], in_reduction, seen);
}

static void add_condition(Nest *nest, const Index *index, const Value *guard, bool skips) {
    NestCondition condition = {.index = index, .skips = skips, .pads = -1};
    for (int a = 0; a < nest->accesses.count; a++) {
        const Access *access = &nest->accesses.items[a];
        if (access->can_pack && access->operand == guard &&
            facts_imply(load_bounds(nest->context, guard->args[0]), index))
            condition.pads = a;
    }
    EACH (earlier, nest->conditions)
        if (earlier->index == index) {
            earlier->pads = earlier->pads == condition.pads ? condition.pads : -1;
            return;
        }
    condition.share = condition_share(index);
    find_uses(nest, index, condition.coefficient, &condition.uses, &condition.tangled);
    PUSH(nest->context, nest->conditions, condition);

    int var = condition.uses ? __builtin_ctz(condition.uses) : MAX_VARS;
    if (guard && guard->args[1]->op != OP_CONSTANT && !nest->reduction && var < nest->outputs &&
        condition.uses == 1U << var && nest->extent[var] <= MAX_CASES &&
        __builtin_popcount(nest->cases) < 2)
        nest->cases |= condition.uses;
}

static void add_conditions(Nest *nest) {
    IndexList live = {0};
    if (nest->reduction)
        live = live_conditions(nest->context, nest->reduction->args[0],
                               reducer_identity(nest->reduction->reducer, nest->type));
    EACH (condition, nest->stage->domain)
        add_condition(nest, *condition, NULL, true);

    ValueList nodes = value_nodes(nest->context, nest->stage->value);
    EACH (node, nodes) {
        if ((*node)->op != OP_GUARD)
            continue;
        EACH (condition, (*node)->indices) {
            bool skips = false;
            EACH (needed, live)
                skips |= *needed == *condition;
            add_condition(nest, *condition, *node, skips);
        }
    }
}

Nest nest_of(const Program *program, const Stage *stage, const Target *target) {
    Context *context = program->context;
    Nest nest = {
        .context = context,
        .target = target,
        .type = program->type,
        .element_bytes = type_size(program->type),
        .lanes = target->vector_bytes / type_size(program->type),
        .stage = stage,
        .reduction = find_reduction(context, stage->value),
        .vars = stage_all_vars(context, stage),
        .outputs = stage->vars.count,
        .output_cost = value_cost(context, stage->value),
    };
    if (nest.vars.count > MAX_VARS)
        fail(context, FAULT_LIMIT, stage->tensor->place, "%s has more than %d variables",
             stage->tensor->name, MAX_VARS);
    for (int v = 0; v < nest.vars.count; v++)
        nest.extent[v] = nest.vars.items[v]->extent;

    if (nest.reduction) {
        const Value *term = nest.reduction->args[0];
        bool is_fused = target->has_fma && nest.reduction->reducer == OP_ADD &&
                        (term->op == OP_GUARD ? term->args[0] : term)->op == OP_MUL;
        nest.term_cost =
            value_cost(context, term) + op_info(nest.reduction->reducer)->cost - is_fused;
        add_loads(&nest, term, true, &(Map){0});
    }
    add_loads(&nest, stage->value, false, &(Map){0});
    add_access(&nest, stage->tensor, stage->store, NULL, false);
    add_conditions(&nest);
    return nest;
}

Footprint footprint_of(const Nest *nest, const Access *access, const int64_t *box) {
    // Variables whose strides fall within the reach of shorter ones extend those, as h does r.
    Footprint footprint = {.elements = 1, .runs = 1, .run_length = 1, .regions = 1};
    double step = 1, count = 1; // of the axis being gathered
    bool in_first_run = true;
    int64_t spacings = 0;
    for (int i = 0; i <= access->used_count; i++) {
        int v = i < access->used_count ? access->by_stride[i] : -1;
        if (v >= 0 && box[v] == 1)
            continue;
        double stride = v >= 0 ? (double)abs64(access->stride[v]) : 0;
        if (v >= 0 && stride <= step * count && abs64(access->stride[v]) % (int64_t)step == 0) {
            count += (double)(box[v] - 1) * stride / step;
            continue;
        }
        footprint.elements *= count;
        in_first_run &= (step - footprint.run_length) * nest->element_bytes < CACHE_LINE_BYTES;
        if (in_first_run) {
            footprint.run_length += step * (count - 1);
        } else {
            footprint.runs *= count;
            spacings |= (int64_t)step;
            footprint.regions *= step * nest->element_bytes > REGION_GAP_BYTES ? count : 1;
            footprint.row_stride = count > footprint.rows ? (int64_t)step : footprint.row_stride;
            footprint.rows = fmax(footprint.rows, count);
        }
        step = stride;
        count = v >= 0 ? (double)box[v] : 1;
    }
    footprint.run_spacing = spacings & -spacings;
    return footprint;
}

void order_blocks(const Nest *nest, int *order) {
    const Access *largest = nest->accesses.items;
    EACH (access, nest->accesses)
        if (access->tensor->size > largest->tensor->size)
            largest = access;
    int count = 0;
    for (int pass = 0; pass < 2; pass++) {
        int first = pass ? nest->outputs : 0, end = pass ? nest->vars.count : nest->outputs;
        for (int i = largest->used_count - 1; i >= 0; i--)
            if (largest->by_stride[i] >= first && largest->by_stride[i] < end)
                order[count++] = largest->by_stride[i];
        for (int v = first; v < end; v++)
            if (!has_var(largest->uses, v))
                order[count++] = v;
    }
}
