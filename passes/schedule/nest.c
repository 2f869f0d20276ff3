#include "passes/schedule/nest.h"

#include <math.h>

#include "ir/arithmetic.h"
#include "ir/loops.h"
#include "ir/simplify.h"
#include "passes/analysis.h"
#include "passes/estimates.h"
#include "passes/recurrence/recurrence.h"

enum { MAX_CASES = 8, MAX_CASE_VARS = 2 };

static VarSet vars_in(const Nest *nest, const Index *index) {
    VarSet vars = 0;
    for (int v = 0; v < nest->vars.count; v++)
        vars |= (VarSet)index_uses(index, nest->vars.items[v]) << v;
    return vars;
}

// Those that are inside another atom.
static VarSet nonaffine_vars_in(const Nest *nest, const Index *index) {
    VarSet vars = 0;
    for (int v = 0; v < nest->vars.count; v++)
        vars |= (VarSet)!index_is_linear_in(index, nest->vars.items[v]) << v;
    return vars;
}

static void find_coefficients(const Nest *nest, const Index *index, int64_t *coefficients) {
    for (int v = 0; v < nest->vars.count; v++)
        coefficients[v] = index_coefficient(index, nest->vars.items[v]);
}

// The common factor of the coefficients of some variables.
static int64_t common_step(const int64_t *coefficients, VarSet vars) {
    int64_t step = 0;
    EACH_VAR (v, vars)
        step = gcd64(step, coefficients[v]);
    return step;
}

Window window_of(const Nest *nest, const Index *subscript) {
    int64_t coefficients[MAX_VARS];
    find_coefficients(nest, subscript, coefficients);
    VarSet vars = nonaffine_vars_in(nest, subscript) ? 0 : vars_in(nest, subscript);
    // A variable whose whole range fits between the others' steps, like b in 4*a + b, overlaps
    // nothing.
    EACH_VAR (v, vars)
        if (abs64(coefficients[v]) * (nest->extent[v] - 1) <
            common_step(coefficients, vars & ~only_var(v)))
            vars &= ~only_var(v);

    Window window = {.vars = vars, .step = common_step(coefficients, vars), .length = 1};
    EACH_VAR (v, vars)
        window.length += abs64(coefficients[v]) / window.step * (nest->extent[v] - 1);
    bool overlaps = (double)window.length < box_points(nest->extent, vars);
    return overlaps ? window : (Window){.step = 1, .length = 1};
}

VarList block_vars_in(const Nest *nest, const Access *access) {
    VarList used = {0};
    for (int k = 0; nest->stage->region && k < nest->stage->region->blocks.count; k++)
        if (index_uses(access->position, nest->stage->region->blocks.items[k]))
            PUSH(nest->context, used, nest->stage->region->blocks.items[k]);
    return used;
}

// A packed copy has an axis for each window and for each other variable. It must not be much larger
// than the tensor, or it would be an im2col matrix. This also notes the access's windows.
static bool can_pack(const Nest *nest, Access *access) {
    const Value *load = padded_load(access->operand);
    if (any_has_data(load->indices) ||
        data_contains(nest->context, stage_root(nest->context, nest->stage), load) ||
        access->uses & (load->tensor->is_constant ? nest->open : nest->clipped))
        return false;
    // A constant's pack has an axis for each variable of the region that it uses.
    double size = load->tensor->is_constant ? var_points(block_vars_in(nest, access)) : 1;
    VarSet used = 0, used_twice = 0;
    EACH (subscript, load->indices) {
        Window window = window_of(nest, *subscript);
        access->windowed |= window.vars;
        size *= (double)window.length;
        VarSet uses = vars_in(nest, *subscript);
        used_twice |= used & uses;
        used |= uses;
    }
    if (access->windowed & used_twice || used != access->uses)
        return false;
    size *= box_points(nest->extent, used & ~access->windowed);
    // Before it is simplified, a position in the pack has terms of its size times an extent.
    double extents = 0;
    for (int v = 0; v < nest->vars.count; v++)
        extents += (double)nest->extent[v];
    return access->uses && size * extents < (double)MAX_INDEX_VALUE / 64 &&
           size <= 2 * (double)load->tensor->size + 4096;
}

// For the cost model, where a variable is only inside other atoms. Data moves by whole rows.
static int64_t guess_stride(const Nest *nest, const Access *access, int var) {
    int64_t stride = access->tensor->size / nest->extent[var] + 1;
    EACH (term, access->position->terms)
        if (term->atom->value && atom_uses(term->atom, nest->vars.items[var]))
            stride = round_up(stride, abs64(term->coefficient));
    return stride;
}

// The index with each minimum or maximum that mostly takes one operand replaced by that one.
static const Index *unclamp(Nest *nest, const Index *index) {
    const double mostly = 0.75;
    Context *context = nest->context;
    const Index *result = index;
    EACH (term, index->terms) {
        const Atom *atom = term->atom;
        if ((atom->kind != ATOM_MIN && atom->kind != ATOM_MAX) || atom->has_data)
            continue;
        const Index *operands[] = {unclamp(nest, atom->left), unclamp(nest, atom->right)};
        for (int i = 0; i < 2; i++) {
            const Index *lead = index_sub(context, operands[i], operands[!i]);
            const Index *wins = atom->kind == ATOM_MAX ? lead : index_scale(context, lead, -1);
            if (index_is_constant(operands[i]) || condition_share(context, wins) < mostly)
                continue;
            PUSH(context, nest->unclamped, simplify_condition(context, wins));
            result = index_add_scaled(context, result,
                                      index_sub(context, operands[i], index_atom(context, atom)),
                                      term->coefficient);
            break;
        }
    }
    return result == index ? index : simplify_index(context, result);
}

static void add_access(Nest *nest, Tensor *tensor, IndexList subscripts, const Value *operand,
                       bool in_reduction) {
    const Index *position = unclamp(nest, element_position(nest->context, tensor, subscripts));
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
                     .element_bytes = type_size(tensor->type),
                     .uses = vars_in(nest, position),
                     .nonaffine = nonaffine_vars_in(nest, position),
                     .in_reduction = in_reduction};
    find_coefficients(nest, position, access.stride);
    EACH_VAR (v, access.uses) {
        if (has_var(access.nonaffine, v) && access.stride[v] == 0)
            access.stride[v] = guess_stride(nest, &access, v);
        PUSH(nest->context, access.by_stride, v);
    }
    SORT_BY(nest->context, access.by_stride, v, abs64(access.stride[*v]));
    access.can_pack = in_reduction && can_pack(nest, &access) && nest->accesses.count < MAX_PACKS;
    access.can_pack_ahead = !tensor->is_local &&
                            !is_member(tensor, nest->stage->tensor->recurrence) &&
                            (tensor->is_constant || block_vars_in(nest, &access).count == 0);
    PUSH(nest->context, nest->accesses, access);
}

static void add_loads(Nest *nest, const Value *value, bool in_reduction, Map *seen) {
    if ((value->op == OP_REDUCE && !in_reduction) || !map_add(nest->context, seen, value))
        return;
    const Value *load = padded_load(value);
    if (load)
        add_access(nest, load->tensor, load->indices, value, in_reduction);
    else
        for (int i = 0; i < op_info(value->op)->arity; i++)
            add_loads(nest, value->args[i], in_reduction, seen);
    ValueList data = node_data(nest->context, value);
    ValueList in_subscripts =
        load && load != value ? node_data(nest->context, load) : (ValueList){0};
    EACH (each, data)
        add_loads(nest, *each, in_reduction, seen);
    EACH (each, in_subscripts)
        add_loads(nest, *each, in_reduction, seen);
}

bool can_pack_fill(const Access *access) {
    ElementType type = access->tensor->type;
    const Value *fill = access->operand->args[1];
    return !fill || type == fill->type ||
           convert(fill->type, type, fill->constant).integer == fill->constant.integer;
}

static void add_condition(Nest *nest, const Index *index, const Value *guard, bool skips) {
    NestCondition condition = {.index = index,
                               .uses = vars_in(nest, index),
                               .nonaffine = nonaffine_vars_in(nest, index),
                               .skips = skips,
                               .pads = -1};
    for (int a = 0; a < pack_count(nest); a++) {
        const Access *access = &nest->accesses.items[a];
        if (access->can_pack && access->operand == guard && can_pack_fill(access) &&
            facts_imply(load_bounds(nest->context, guard->args[0]), index))
            condition.pads = a;
    }
    EACH (earlier, nest->conditions)
        if (earlier->index == index) {
            earlier->pads = earlier->pads == condition.pads ? condition.pads : -1;
            return;
        }
    find_coefficients(nest, index, condition.coefficient);
    condition.share = condition.uses & nest->open ? 1 : condition_share(nest->context, index);
    PUSH(nest->context, nest->conditions, condition);

    bool chooses = guard && is_choice(guard) && !nest->reduction && !index->has_data;
    if (chooses && count_vars(condition.uses) == 1 &&
        nest->extent[first_var(condition.uses)] <= MAX_CASES &&
        count_vars(nest->cases) < MAX_CASE_VARS)
        nest->cases |= condition.uses;
}

// `live` are the conditions outside which the reduction has no terms.
static void add_conditions(Nest *nest, IndexList live) {
    EACH (condition, nest->stage->domain)
        add_condition(nest, *condition, NULL, true);

    EACH_NODE (node, nest->context, nest->stage->value) {
        if (node->op != OP_GUARD)
            continue;
        EACH (condition, node->indices) {
            bool skips = CONTAINS(live, *condition);
            // A guard inside data stays, though the loops' bounds will settle it.
            if (skips || !nest->open || !facts_imply(live, *condition))
                add_condition(nest, *condition, node, skips);
        }
    }
    int guards = nest->conditions.count;
    EACH (condition, nest->unclamped)
        if ((*condition)->range.min < 0)
            add_condition(nest, *condition, NULL, false);
    for (int i = guards; i < nest->conditions.count; i++)
        nest->conditions.items[i].clamps = true;
}

// Notes the loop that a condition clips by data, if that is long enough to matter.
static void add_data_bound(Nest *nest, const Index *index) {
    enum { SHORT_LOOP = 16 };
    VarSet nonaffine = nonaffine_vars_in(nest, index), linear = vars_in(nest, index) & ~nonaffine;
    if (!index->has_data || !linear)
        return;
    int var = 63 - __builtin_clzll(linear);
    if (nest->vars.items[var]->extent <= SHORT_LOOP)
        return;
    nest->clipped |= only_var(var);
    nest->bounding |= nonaffine;
    double windows = count_data_windows(nest->context, index);
    if (windows > 0 && var >= nest->outputs) {
        nest->open |= only_var(var);
        nest->extent[var] = (int64_t)ceil((double)nest->vars.items[var]->extent / windows);
    }
}

static void add_data_bounds(Nest *nest, IndexList live) {
    IndexList bounds = LIST_OF(IndexList, live.items, live.count);
    EACH (condition, nest->stage->domain) // the bounds of a scatter's labels clip no loop
        if (!nest->stage->is_scatter || count_data_windows(nest->context, *condition) > 0)
            PUSH(nest->context, bounds, *condition);
    EACH (condition, bounds)
        if (!CONTAINS(bounds, index_scale(nest->context, *condition, -1))) // or it is an equality
            add_data_bound(nest, *condition);
}

static VarSet find_serial_vars(const Nest *nest) {
    IndexList store = nest->stage->store;
    for (int v = 0; v < nest->outputs && nest->stage->is_in_order; v++)
        if (index_uses(store.items[store.count - 1], nest->vars.items[v]))
            return only_var(v);
    VarSet serial = nest->stage->is_scatter ? output_vars(nest) : 0;
    const Index *position = element_position(nest->context, nest->stage->tensor, store);
    EACH (subscript, store) {
        const Var *var =
            (*subscript)->terms.count == 1 ? (*subscript)->terms.items[0].atom->var : NULL;
        if (var_position(nest->stage->vars, var) >= 0 && index_uses(position, var))
            serial &= ~only_var(var_position(nest->vars, var));
    }
    return serial;
}

static bool fits(const Value *value, ElementType type) {
    return compute_type(value->type) == TYPE_I32 &&
           interval_contains(type_range(type), value->range);
}

// Whether it reads narrow integers, and 16 bits hold all that it makes of them.
static bool has_short_values(Context *context, const Value *value) {
    bool reads = false;
    EACH_NODE (node, context, value) {
        if (!fits(node, TYPE_I16) && !fits(node, TYPE_U16))
            return false;
        reads |= node->op == OP_LOAD;
    }
    return reads;
}

// That of the reduction, or of the formula before it is converted for storing. A copy keeps its
// elements as they are.
static ElementType main_type(const Nest *nest) {
    const Stage *stage = nest->stage;
    const Value *value = nest->reduction ? nest->reduction : stage->value;
    bool is_regular = !stage->is_scatter;
    EACH_NODE (node, nest->context, stage_root(nest->context, stage))
        is_regular &= node->op != OP_LOAD || !any_has_data(node->indices);
    if (is_regular && padded_load(value) && padded_load(value)->type == stage->tensor->type)
        return stage->tensor->type;
    if (is_regular && has_short_values(nest->context, value))
        return fits(value, TYPE_I16) ? TYPE_I16 : TYPE_U16;
    while (value->op == OP_CAST)
        value = value->args[0];
    return compute_type(value->type);
}

// The instructions that a dot product takes beyond the first.
static int dot_overhead(const Target *target, const Value *dot) {
    enum { BYTES_BY_PAIRS = 6 };
    if (dot_type(dot, 0) == TYPE_I16)
        return target->byte_dot != BYTE_DOT_MIXED;
    return has_dot_instruction(target, dot_type(dot, 0), dot_type(dot, 1)) ? 0 : BYTES_BY_PAIRS;
}

static const Value *unguarded_term(const Value *reduction) {
    const Value *term = reduction->args[0];
    return term->op == OP_GUARD ? term->args[0] : term;
}

int term_cost(const Nest *nest, const Value *reduction) {
    const Value *last = unguarded_term(reduction);
    bool is_fused = nest->target->has_fma && reduction->reducer == OP_ADD && last->op == OP_MUL;
    int overhead = last->op == OP_DOT ? dot_overhead(nest->target, last)
                                      : op_info(reduction->reducer)->cost - is_fused;
    return value_cost(nest->context, reduction->args[0]) + overhead;
}

static void find_factors(Nest *nest) {
    const Value *term = unguarded_term(nest->reduction);
    int spare = nest->term_cost - 1;
    for (int i = 0; i < 2 && term->op == OP_MUL; i++) {
        SharedFactor *factor = &nest->factors[i];
        for (int v = 0; v < nest->vars.count; v++)
            if (value_uses(nest->context, term->args[i], nest->vars.items[v]))
                factor->uses |= only_var(v);
        factor->cost = (int)min64(value_cost(nest->context, term->args[i]), spare);
        spare -= factor->cost;
    }
}

// Within their groups, the variables go by their strides, longest first, and those with none last.
static void order_blocks(Nest *nest) {
    const Access *largest = nest->accesses.items;
    EACH (access, nest->accesses)
        if (access->tensor->size > largest->tensor->size)
            largest = access;
    LIST(int) order = {nest->block_order, nest->vars.count, 0};
    for (int v = 0; v < order.count; v++)
        order.items[v] = v;
    SORT_BY(nest->context, order, v, -POSITION(largest->by_stride, *v));
    SORT_BY(nest->context, order, v, (*v >= nest->outputs) - has_var(leading_vars(nest), *v));
}

Nest *nest_of(Nest setting, const Stage *stage) {
    Context *context = setting.context;
    Nest nest = setting;
    nest.stage = stage;
    nest.reduction = find_reduction(context, stage->value);
    nest.type = main_type(&nest);
    nest.element_bytes = type_size(nest.type);
    nest.lanes = nest.lanes ? nest.lanes : nest.target->vector_bytes / nest.element_bytes;
    nest.vars = stage_all_vars(context, stage);
    nest.outputs = stage->vars.count;
    nest.output_cost = value_cost(context, stage_root(context, stage));
    if (nest.vars.count > MAX_VARS)
        fail(context, FAULT_LIMIT, stage->tensor->place, "%s has more than %d variables",
             stage->tensor->name, MAX_VARS);
    for (int v = 0; v < nest.vars.count; v++)
        nest.extent[v] = nest.vars.items[v]->extent;
    nest.serial = find_serial_vars(&nest);
    IndexList live = nest.reduction ? live_terms(context, nest.reduction) : (IndexList){0};
    add_data_bounds(&nest, live);

    if (nest.reduction) {
        nest.term_cost = term_cost(&nest, nest.reduction);
        find_factors(&nest);
        add_loads(&nest, nest.reduction->args[0], true, &(Map){0});
    }
    add_loads(&nest, stage_root(context, stage), false, &(Map){0});
    add_access(&nest, stage->tensor, stage->store, NULL, false);
    add_conditions(&nest, live);
    order_blocks(&nest);
    nest.overlaps = find_overlaps(&nest);
    return duplicate(context, &nest, 1, sizeof nest);
}
