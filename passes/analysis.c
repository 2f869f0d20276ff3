#include "passes/analysis.h"

#include "ir/simplify.h"

const Value *find_reduction(Context *context, const Value *value) {
    EACH_NODE (node, context, value)
        if (node->op == OP_REDUCE)
            return node;
    return NULL;
}

int count_reductions(Context *context, const Value *value) {
    int count = 0;
    EACH_NODE (node, context, value)
        count += node->op == OP_REDUCE;
    return count;
}

VarList stage_all_vars(Context *context, const Stage *stage) {
    VarList vars = LIST_OF(VarList, stage->vars.items, stage->vars.count);
    const Value *reduction = find_reduction(context, stage->value);
    if (reduction)
        PUSH_ALL(context, vars, reduction->vars);
    return vars;
}

int count_nodes(Context *context, const Value *value) {
    return value_nodes(context, value).count;
}

int64_t largest_read(Context *context, const Value *value) {
    int64_t largest = 0;
    EACH_NODE (node, context, value)
        if (node->op == OP_LOAD)
            largest = max64(largest, node->tensor->size);
    return largest;
}

bool reads_only_constants(Context *context, const Value *value) {
    EACH_NODE (node, context, value)
        if (node->op == OP_LOAD && !node->tensor->is_constant)
            return false;
    return true;
}

bool value_contains(Context *context, const Value *value, const Value *part) {
    EACH_NODE (node, context, value)
        if (node == part)
            return true;
    return false;
}

bool data_contains(Context *context, const Value *value, const Value *part) {
    EACH_NODE (node, context, value) {
        ValueList data = node_data(context, node);
        EACH (each, data)
            if (value_contains(context, *each, part))
                return true;
    }
    return false;
}

bool value_uses(Context *context, const Value *value, const Var *var) {
    return var_position(value_free_vars(context, value), var) >= 0;
}

bool value_uses_any(Context *context, const Value *value, VarList vars) {
    return vars_among(context, vars, value_free_vars(context, value)).count > 0;
}

bool index_uses_any(const Index *index, VarList vars) {
    EACH (var, vars)
        if (index_uses(index, *var))
            return true;
    return false;
}

VarList vars_among(Context *context, VarList vars, VarList others) {
    return vars_except(context, vars, vars_except(context, vars, others));
}

VarList vars_except(Context *context, VarList vars, VarList others) {
    VarList rest = {0};
    EACH (var, vars)
        if (!CONTAINS(others, *var))
            PUSH(context, rest, *var);
    return rest;
}

Map find_sole_readers(const Program *program) {
    Context *context = program->context;
    Map read = {0}, readers = {0};
    EACH (stage, program->stages) {
        TensorList reads = stage_reads(context, *stage);
        EACH (tensor, reads)
            map_put(context, &readers, *tensor, map_add(context, &read, *tensor) ? *stage : NULL);
    }
    return readers;
}

FactorList product_factors(Context *context, const Value *value, bool with_divisors) {
    FactorList factors = {0};
    PUSH(context, factors, {value, false});
    for (int i = 0; i < factors.count && factors.count < MAX_FACTORS;) {
        const Value *whole = factors.items[i].value;
        bool is_quotient = whole->op == OP_DIV && with_divisors;
        if (factors.items[i].divides || (whole->op != OP_MUL && !is_quotient)) {
            i++;
            continue;
        }
        factors.items[i].value = whole->args[0];
        PUSH(context, factors, {whole->args[1], is_quotient});
    }
    return factors;
}

static void collect_live_conditions(Context *context, const Value *value, const Value *identity,
                                    Map *seen, IndexList *conditions) {
    if (!map_add(context, seen, value))
        return;
    if (value->op == OP_GUARD && same_constant(value->args[1], identity)) {
        PUSH_ALL(context, *conditions, value->indices);
        collect_live_conditions(context, value->args[0], identity, seen, conditions);
    } else if (value->op == OP_MUL && value_is_number(identity, 0)) {
        collect_live_conditions(context, value->args[0], identity, seen, conditions);
        collect_live_conditions(context, value->args[1], identity, seen, conditions);
    }
}

IndexList live_conditions(Context *context, const Value *value, const Value *identity) {
    Map seen = {0};
    IndexList conditions = {0};
    collect_live_conditions(context, value, identity, &seen, &conditions);
    return conditions;
}

IndexList live_terms(Context *context, const Value *reduction) {
    return live_conditions(context, reduction->args[0], value_identity(context, reduction));
}

double count_data_windows(Context *context, const Index *condition) {
    VarList vars = {0};
    bool has_sign[2] = {0};
    EACH (term, condition->terms)
        if (term->atom->value) {
            has_sign[term->coefficient > 0] = true;
            index_collect_vars(context, index_atom(context, term->atom), &vars);
        }
    return has_sign[0] && has_sign[1] ? var_points(vars) : 0;
}

const Index *data_window_start(Context *context, const Var *var, const Index *lower,
                               const Index *upper) {
    if (index_coefficient(lower, var) != 1 || index_coefficient(upper, var) != -1 ||
        !lower->has_data || !upper->has_data || !index_is_linear_in(lower, var) ||
        !index_is_linear_in(upper, var) || count_data_windows(context, upper) > 0 ||
        count_data_windows(context, index_add(context, lower, upper)) == 0)
        return NULL;
    const Index *start = index_sub(context, index_var(context, var), lower);
    return start->range.min >= 0 ? start : NULL;
}

bool is_choice(const Value *value) {
    return value->op == OP_GUARD && value->args[1]->op != OP_CONSTANT;
}

const Value *padded_load(const Value *value) {
    if (value->op == OP_GUARD && !is_choice(value))
        value = value->args[0];
    return value->op == OP_LOAD ? value : NULL;
}

const Index *element_position(Context *context, const Tensor *tensor, IndexList subscripts) {
    return simplify_index(context, index_flatten(context, subscripts, tensor->shape));
}

int64_t load_padding(const Value *load, int axis) {
    return load->padding ? load->padding[axis] : 0;
}

IndexList padded_bounds(Context *context, const Value *load, int axis) {
    IndexList bounds = {0};
    int64_t padding = load_padding(load, axis);
    conditions_add_range(context, &bounds, load->indices.items[axis], -padding,
                         load->tensor->shape[axis] + padding);
    return bounds;
}

static IndexList written_bounds(Context *context, const Value *load) {
    IndexList bounds = {0};
    for (int axis = 0; axis < load->indices.count; axis++)
        conditions_add_range(context, &bounds, load->indices.items[axis], 0,
                             load->tensor->shape[axis]);
    return bounds;
}

IndexList load_bounds(Context *context, const Value *load) {
    IndexList bounds = written_bounds(context, load);
    EACH (bound, bounds)
        *bound = simplify_condition(context, *bound);
    return bounds;
}

const Value *safe_load(Context *context, const Value *operand, IndexList facts) {
    const Value *load = padded_load(operand);
    Value guard = {
        .op = OP_GUARD,
        .args = {value_load(context, load->tensor, load->indices),
                 operand == load ? value_constant(context, load->type, 0) : operand->args[1]},
        .is_padding = load->padding != NULL};
    if (operand != load)
        PUSH_ALL(context, guard.indices, operand->indices);
    IndexList bounds = written_bounds(context, load);
    EACH (bound, bounds) {
        if (facts_imply(facts, *bound))
            continue;
        const Index *condition = simplify_condition(context, *bound);
        if (!facts_imply(guard.indices, condition))
            PUSH(context, guard.indices, condition);
    }
    return guard.indices.count > 0 ? value_make(context, guard) : guard.args[0];
}

static void add_indices(Context *context, const Tensor *flat_in, IndexList indices,
                        IndexList *all) {
    if (flat_in)
        PUSH(context, *all, element_position(context, flat_in, indices));
    else
        PUSH_ALL(context, *all, indices);
}

IndexList stage_indices(Context *context, const Stage *stage, bool flat) {
    IndexList all = {0};
    EACH_NODE (node, context, stage_root(context, stage))
        add_indices(context, flat ? node->tensor : NULL, node->indices, &all);
    add_indices(context, flat ? stage->tensor : NULL, stage->store, &all);
    add_indices(context, NULL, stage->domain, &all);
    return all;
}

int largest_index(Context *context, const Stage *stage) {
    IndexList indices = stage_indices(context, stage, false);
    int largest = 1;
    EACH (index, indices)
        largest = (int)max64(largest, (*index)->size);
    return largest;
}

bool is_nonaffine_in(const Index *index, const Var *var) {
    enum { PHASE_EXTENT = 8 }; // a variable this short can be a plain loop round everything else
    return var->extent > PHASE_EXTENT && !index_is_linear_in(index, var);
}

bool appear_together(const Index *index, const Var *high, const Var *low) {
    EACH (term, index->terms)
        if ((term->atom->left && !appear_together(term->atom->left, high, low)) ||
            (term->atom->right && !appear_together(term->atom->right, high, low)))
            return false;
    int64_t coefficient = index_coefficient(index, high);
    return coefficient % low->extent == 0 &&
           coefficient / low->extent == index_coefficient(index, low);
}
