#include "passes/gradient/formulas.h"
#include "passes/analysis.h"

#include <math.h>

const Value *number_like(Context *context, const Value *like, double number) {
    return value_constant(context, like->type, number);
}

const Value *negated(Context *context, const Value *a) {
    if (a->op == OP_CONSTANT)
        return number_like(context, a, 0 - value_number(a));
    return a->op == OP_NEG ? a->args[0] : value_unary(context, OP_NEG, a);
}

static bool has_sign(const Value *a) {
    return a->op == OP_NEG || (a->op == OP_CONSTANT && value_number(a) < 0);
}

const Value *plus(Context *context, const Value *a, const Value *b) {
    if (!a || !b)
        return a ? a : b;
    if (has_sign(b))
        return value_binary(context, OP_SUB, a, negated(context, b));
    if (has_sign(a))
        return value_binary(context, OP_SUB, b, negated(context, a));
    return value_binary(context, OP_ADD, a, b);
}

const Value *minus(Context *context, const Value *a, const Value *b) {
    return plus(context, a, negated(context, b));
}

const Value *times(Context *context, const Value *a, const Value *b) {
    if (!a || !b)
        return a ? a : b;
    if (has_sign(a))
        return negated(context, times(context, negated(context, a), b));
    if (has_sign(b))
        return negated(context, times(context, a, negated(context, b)));
    if (value_is_number(a, 1) || value_is_number(b, 1))
        return value_is_number(a, 1) ? b : a;
    return value_binary(context, OP_MUL, a, b);
}

const Value *over(Context *context, const Value *a, const Value *b) {
    if (!b || value_is_number(b, 1))
        return a;
    if (a && has_sign(a))
        return negated(context, over(context, negated(context, a), b));
    return value_binary(context, OP_DIV, a ? a : number_like(context, b, 1), b);
}

const Value *guarded(Context *context, IndexList conditions, const Value *a) {
    if (conditions.count == 0 || value_is_number(a, 0))
        return a;
    if (a->op == OP_GUARD && value_is_number(a->args[1], 0))
        return guarded(context, conditions_join(context, conditions, a->indices), a->args[0]);
    return value_guard(context, conditions, a, number_like(context, a, 0));
}

static bool is_scale(const Value *value) {
    return value->op == OP_CONSTANT && isnormal(value_number(value));
}

const Value *scaled_load(const Value *value) {
    if (value->op == OP_MUL && is_scale(value->args[0]))
        return scaled_load(value->args[1]);
    if (value->op == OP_NEG ||
        ((value->op == OP_MUL || value->op == OP_DIV) && is_scale(value->args[1])))
        return scaled_load(value->args[0]);
    return value->op == OP_LOAD ? value : NULL;
}

bool is_always_readable(Context *context, const Value *value) {
    EACH_NODE (load, context, value)
        for (int axis = 0; load->tensor && axis < load->indices.count; axis++)
            if (padded_bounds(context, load, axis).count > 0)
                return false;
    return true;
}
