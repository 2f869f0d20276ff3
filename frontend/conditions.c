// Subscripts and conditions. The IR has both as indices, in which data is one kind of atom. As much
// as can be is kept out of that atom, since what is affine can be vectorised, and can clip a loop.
#include "ir/conditions.h"

#include "frontend/operand.h"

static const Interval SATURATED = {-MAX_DATA_INDEX, MAX_DATA_INDEX};

static const Index *as_index(Context *context, const Value *value, Map *done);

// Data saturates in an index, which a sum or a comparison with a smaller index cannot tell.
static bool is_small(const Index *index) {
    return !index->has_data && interval_magnitude(index->range) < MAX_DATA_INDEX / 2;
}

// Whether it neither wraps in its type nor saturates in an index.
static bool is_exact(const Value *value) {
    Interval all = type_range(compute_type(value->type));
    return interval_contains(SATURATED, value->range) && !interval_contains(value->range, all);
}

// A variable that is added to data is kept out of it, even though the sum then does not wrap.
static const Index *sum_with_data(Context *context, const Value *sum, const Index *a,
                                  const Index *b) {
    if (!is_small(a) && !is_small(b))
        return NULL;
    const Index *index = index_add_scaled(context, a, b, sum->op == OP_ADD ? 1 : -1);
    return index->terms.count > 1 || is_exact(sum) ? index : NULL;
}

// NULL if indices have no such operation.
static const Index *index_operation(Context *context, const Value *value, const Index *a,
                                    const Index *b) {
    Op op = value->op;
    if (a->has_data || b->has_data) {
        if (op == OP_NEG && (a->terms.count > 1 || is_exact(value)))
            return index_scale(context, a, -1);
        return op == OP_ADD || op == OP_SUB ? sum_with_data(context, value, a, b) : NULL;
    }
    if (!is_exact(value) || !is_small(a) || !is_small(b))
        return NULL;
    bool divides = index_is_constant(b) && b->constant > 0;
    switch (op) {
    case OP_NEG: return index_scale(context, a, -1);
    case OP_ADD: return index_add(context, a, b);
    case OP_SUB: return index_sub(context, a, b);
    case OP_MUL: return index_mul(context, a, b);
    case OP_DIV: return divides ? index_div(context, a, b->constant) : NULL;
    case OP_MOD: return divides ? index_mod(context, a, b->constant) : NULL;
    case OP_MIN: return index_min(context, a, b);
    case OP_MAX: return index_max(context, a, b);
    case OP_ABS: return index_max(context, a, index_scale(context, a, -1));
    default: return NULL;
    }
}

static const Index *find_index(Context *context, const Value *value, Map *done) {
    if (value->op == OP_INDEX) {
        const Index *index = value->indices.items[0];
        return interval_contains(type_range(value->type), index->range) ? index : NULL;
    }
    if (value->op >= (Op)ARITHMETIC_OP_COUNT)
        return NULL;
    const Index *a = as_index(context, value->args[0], done);
    return index_operation(context, value, a,
                           value->args[1] ? as_index(context, value->args[1], done) : a);
}

static const Index *as_index(Context *context, const Value *value, Map *done) {
    const Index *index = map_get(done, value);
    if (index)
        return index;
    index = find_index(context, value, done);
    if (!index)
        index = index_of_data(context, value, SATURATED);
    map_put(context, done, value, index);
    return index;
}

const Index *operand_index(Context *context, Operand operand) {
    return operand.index ? operand.index : as_index(context, operand.value, &(Map){0});
}

static Operand truth_of(Context *context, const Value *value) {
    return (Operand){.value = value_cast(context, TYPE_BOOL, value)};
}

static Operand all_hold(Context *context, IndexList conditions) {
    return truth_of(context, one_if(context, conditions, NULL));
}

static Operand holds(Context *context, const Index *condition) {
    IndexList conditions = {0};
    conditions_add(context, &conditions, condition);
    return all_hold(context, conditions);
}

IndexList operand_conditions(Context *context, Operand truth) {
    const Value *guard = truth.value->op == OP_CAST ? truth.value->args[0] : truth.value;
    if (is_indicator(guard) && value_is_number(guard->args[1], 0))
        return guard->indices;
    IndexList conditions = {0};
    PUSH(context, conditions,
         condition_at_least(context, index_of_data(context, truth.value, SATURATED), 1));
    return conditions;
}

Operand operand_compare(const Program *program, Op op, Operand left, Operand right) {
    Context *context = program->context;
    bool are_integers = is_integer(left) && is_integer(right);
    const Index *low = are_integers ? operand_index(context, left) : NULL;
    const Index *high = are_integers ? operand_index(context, right) : NULL;
    if (!low || ((left.value || right.value) && !is_small(low) && !is_small(high))) {
        Operand result = operand_operate(program, op, (Operand[]){left, right});
        return truth_of(context,
                        is_integer(result) ? result.value : operand_value(program, result));
    }
    const Index *lead = index_sub(context, high, low);
    IndexList conditions = {0};
    if (op == OP_EQUAL)
        conditions_add(context, &conditions, index_scale(context, lead, -1));
    conditions_add(context, &conditions, condition_at_least(context, lead, op == OP_LESS));
    return all_hold(context, conditions);
}

Operand operand_not(Context *context, Operand a) {
    return holds(context,
                 condition_not(context, conjunction(context, operand_conditions(context, a))));
}

Operand operand_and(Context *context, Operand a, Operand b) {
    IndexList conditions = operand_conditions(context, a), more = operand_conditions(context, b);
    return all_hold(context, conditions_join(context, conditions, more));
}

Operand operand_or(Context *context, Operand a, Operand b) {
    IndexList first = operand_conditions(context, a), second = operand_conditions(context, b);
    if (!any_has_data(first) && !any_has_data(second)) {
        const Index *either =
            index_max(context, conjunction(context, first), conjunction(context, second));
        if (either->size <= MAX_SIMPLIFIED_SIZE) // or else they are tested in turn, as data is
            return holds(context, either);
    }
    const Value *otherwise = one_if(context, second, NULL);
    return truth_of(context, one_if(context, first, otherwise));
}
