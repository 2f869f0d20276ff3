// Element-wise arithmetic, comparisons and conversions, with broadcasting.
#include <math.h>

#include "frontend/openvino/layers/layers.h"
#include "frontend/operand.h"

enum { MAX_OPERANDS = 3 };

int pdpd_end(const Layer *layer, const char *axis_name, const Tensor *operand, int rank) {
    int64_t axis = integer_attribute(layer, axis_name, "-1");
    if (axis == -1 || operand->rank == 0)
        return rank;
    return (int)min64(axis_of(layer, axis, rank) + operand->rank, rank);
}

static const Value *selection(Layer *layer, const Value *const *x) {
    layer->encoding = input_encoding(layer, 1);
    return choose(layer, x[0], x[1], x[2]);
}

// Gives the element of the result at `*at`.
static const Value *apply_formula(Layer *layer, IndexList *at) {
    enum { NUMPY, PDPD, NONE };
    int rule = choice_attribute(layer, "auto_broadcast", "numpy", "numpy, pdpd, none, explicit");
    // With "pdpd", the result has the shape of the first operand, or of the second for Select.
    Integers shape = shape_of(layer, input(layer, layer->type->formula == selection ? 1 : 0));
    for (int i = 0; has_input(layer, i) && rule != PDPD; i++) {
        Integers other = shape_of(layer, input(layer, i));
        if (rule >= NONE && !same_integers(shape, other))
            REJECT(layer, "the shapes %s and %s differ, and auto_broadcast is off",
                   integers_text(layer->context, shape), integers_text(layer->context, other));
        shape = broadcast_shapes(layer, shape, other);
    }

    *at = subscripts_over(layer, shape);
    const Value *x[MAX_OPERANDS] = {0};
    for (int i = 0; has_input(layer, i); i++) {
        Tensor *operand = input(layer, i);
        IndexList matched = *at;
        if (rule == PDPD)
            matched.count =
                pdpd_end(layer, "auto_broadcast.auto_broadcast_axis", operand, at->count);
        x[i] = load_broadcast(layer, operand, matched);
    }
    return layer->type->formula(layer, x);
}

void lower_elementwise(Layer *layer) {
    IndexList at;
    const Value *element = apply_formula(layer, &at);
    emit(layer, at, element);
}

void lower_rounded(Layer *layer) {
    IndexList at;
    const Value *element = apply_formula(layer, &at);
    emit(layer, at, nearest(layer, element));
}

const Value *operation(Layer *layer, const Value *const *x) {
    Op op = (Op)layer->type->variant;
    return x[1] ? binary(layer, op, x[0], x[1]) : unary(layer, op, x[0]);
}

const Value *square(const Layer *layer, const Value *x) {
    return binary(layer, OP_MUL, x, x);
}

static const Value *ceiling(Layer *layer, const Value *const *x) {
    return unary(layer, OP_NEG, unary(layer, OP_FLOOR, unary(layer, OP_NEG, x[0])));
}

const Value *signed_like(const Layer *layer, const Value *x, const Value *magnitude) {
    return choose(layer, with_number(layer, OP_LESS, x, 0), unary(layer, OP_NEG, magnitude),
                  magnitude);
}

static const Value *is_zero(const Layer *layer, const Value *x) {
    return with_number(layer, OP_EQUAL, x, 0);
}

const Value *is_nan(const Layer *layer, const Value *x) {
    return is_zero(layer, binary(layer, OP_EQUAL, x, x));
}

static const Value *rounded(Layer *layer, const Value *const *x) {
    if (choice_attribute(layer, "mode", "half_to_even", "half_to_even, half_away_from_zero") == 0 ||
        !gives_floats(layer))
        return unary(layer, OP_ROUND, x[0]);
    const Value *magnitude = unary(layer, OP_ABS, x[0]), *whole = unary(layer, OP_FLOOR, magnitude);
    const Value *carry =
        binary(layer, OP_AT_MOST, number(layer, 0.5), binary(layer, OP_SUB, magnitude, whole));
    return signed_like(layer, x[0], binary(layer, OP_ADD, whole, carry));
}

static const Value *sign(Layer *layer, const Value *const *x) {
    return choose(
        layer, with_number(layer, OP_LESS, x[0], 0), number(layer, -1),
        choose(layer, binary(layer, OP_LESS, number(layer, 0), x[0]), number(layer, 1), x[0]));
}

// Of integers. It takes no magnitudes, as the lowest integer has none.
static const Value *truncated_quotient(const Layer *layer, const Value *a, const Value *b) {
    const Value *floored = binary(layer, OP_DIV, a, b);
    const Value *is_negative = with_number(layer, OP_LESS, floored, 0);
    return binary(layer, OP_ADD, floored,
                  choose(layer, binary(layer, OP_MOD, a, b), is_negative, number(layer, 0)));
}

static const Value *quotient(Layer *layer, const Value *const *x) {
    if (gives_floats(layer) || flag_attribute(layer, "m_pythondiv", "true"))
        return binary(layer, OP_DIV, x[0], x[1]);
    return truncated_quotient(layer, x[0], x[1]);
}

static const Value *truncated_remainder(Layer *layer, const Value *const *x) {
    if (!gives_floats(layer))
        return binary(layer, OP_SUB, x[0],
                      binary(layer, OP_MUL, x[1], truncated_quotient(layer, x[0], x[1])));
    return signed_like(
        layer, x[0], binary(layer, OP_MOD, unary(layer, OP_ABS, x[0]), unary(layer, OP_ABS, x[1])));
}

const Value *raised(Layer *layer, const Value *const *x) {
    if (gives_floats(layer) || x[1]->range.max < 0)
        return binary(layer, OP_POW, x[0], x[1]);
    return operand_power(layer->model->program, (Operand){.value = x[0]}, (Operand){.value = x[1]})
        .value;
}

static const Value *squared_difference(Layer *layer, const Value *const *x) {
    return square(layer, binary(layer, OP_SUB, x[0], x[1]));
}

enum { BELOW = 1, SAME = 2, ABOVE = 4, NEGATED = 8 };

// The variant is the set of outcomes (BELOW, SAME, ABOVE) that give true. NaN has none of them.
static const Value *comparison(Layer *layer, const Value *const *x) {
    int orders = layer->type->variant;
    Op op = !(orders & (BELOW | ABOVE)) ? OP_EQUAL : orders & SAME ? OP_AT_MOST : OP_LESS;
    int smaller = orders & ABOVE ? 1 : 0;
    const Value *holds = binary(layer, op, x[smaller], x[1 - smaller]);
    layer->encoding = encoding_of(TYPE_BOOL);
    return orders & NEGATED ? is_zero(layer, holds) : holds;
}

static const Value *logical_not(Layer *layer, const Value *const *x) {
    return is_zero(layer, x[0]);
}

static const Value *bitwise_not(Layer *layer, const Value *const *x) {
    return with_number(layer, OP_BITXOR, x[0], output_type(layer) == TYPE_BOOL ? 1 : -1);
}

static const Value *nan_test(Layer *layer, const Value *const *x) {
    layer->encoding = encoding_of(TYPE_BOOL);
    return is_nan(layer, x[0]);
}

static const Value *finite_test(Layer *layer, const Value *const *x) {
    layer->encoding = encoding_of(TYPE_BOOL);
    return with_number(layer, OP_LESS, unary(layer, OP_ABS, x[0]), INFINITY);
}

static const Value *infinity_test(Layer *layer, const Value *const *x) {
    const Value *is_positive = flag_attribute(layer, "detect_positive", "true")
                                   ? with_number(layer, OP_EQUAL, x[0], INFINITY)
                                   : number(layer, 0);
    layer->encoding = encoding_of(TYPE_BOOL);
    if (!flag_attribute(layer, "detect_negative", "true"))
        return is_positive;
    return binary(layer, OP_ADD, is_positive, with_number(layer, OP_EQUAL, x[0], -INFINITY));
}

static void convert_to(Layer *layer, const Encoding *encoding) {
    Tensor *x = input(layer, 0);
    layer->encoding = encoding;
    ElementType type = output_type(layer);
    if (x->type == type && encoding == encoding_of(encoding->type)) {
        publish(layer, x);
        return;
    }
    IndexList at = subscripts_of(layer, x);
    const Value *element = load(layer, x, at);
    if (is_float(type) && is_u64(input_encoding(layer, 0)))
        element = u64_to_float(layer, type, element);
    if (is_float(type)) // which holds a byte as it is
        element = value_cast(layer->context, type_size(x->type) == 1 ? compute_type(type) : type,
                             element);
    emit(layer, at, element);
}

static void lower_convert(Layer *layer) {
    convert_to(layer, encoding_attribute(layer, "destination_type", NULL));
}

static void lower_convert_like(Layer *layer) {
    convert_to(layer, input_encoding(layer, layer->inputs.count - 1));
}

const LayerType arithmetic_layers[] = {
    {"Add", 2, 2, lower_elementwise, operation, OP_ADD},
    {"Subtract", 2, 2, lower_elementwise, operation, OP_SUB},
    {"Multiply", 2, 2, lower_elementwise, operation, OP_MUL},
    {"Maximum", 2, 2, lower_elementwise, operation, OP_MAX},
    {"Minimum", 2, 2, lower_elementwise, operation, OP_MIN},
    {"FloorMod", 2, 2, lower_elementwise, operation, OP_MOD},
    {"Mod", 2, 2, lower_elementwise, .formula = truncated_remainder},
    {"Divide", 2, 2, lower_elementwise, .formula = quotient},
    {"Power", 2, 2, lower_elementwise, .formula = raised},
    {"SquaredDifference", 2, 2, lower_elementwise, .formula = squared_difference},
    {"Abs", 1, 1, lower_elementwise, operation, OP_ABS},
    {"Negative", 1, 1, lower_elementwise, operation, OP_NEG},
    {"Sqrt", 1, 1, lower_rounded, operation, OP_SQRT},
    {"Exp", 1, 1, lower_elementwise, operation, OP_EXP},
    {"Log", 1, 1, lower_elementwise, operation, OP_LOG},
    {"Erf", 1, 1, lower_rounded, operation, OP_ERF},
    {"Floor", 1, 1, lower_elementwise, operation, OP_FLOOR},
    {"Ceiling", 1, 1, lower_elementwise, .formula = ceiling},
    {"Round", 1, 1, lower_elementwise, .formula = rounded},
    {"Sign", 1, 1, lower_elementwise, .formula = sign},
    {"Equal", 2, 2, lower_elementwise, comparison, SAME},
    {"NotEqual", 2, 2, lower_elementwise, comparison, SAME | NEGATED},
    {"Less", 2, 2, lower_elementwise, comparison, BELOW},
    {"LessEqual", 2, 2, lower_elementwise, comparison, BELOW | SAME},
    {"Greater", 2, 2, lower_elementwise, comparison, ABOVE},
    {"GreaterEqual", 2, 2, lower_elementwise, comparison, ABOVE | SAME},
    {"LogicalAnd", 2, 2, lower_elementwise, operation, OP_MIN},
    {"LogicalOr", 2, 2, lower_elementwise, operation, OP_MAX},
    {"LogicalXor", 2, 2, lower_elementwise, comparison, SAME | NEGATED},
    {"LogicalNot", 1, 1, lower_elementwise, .formula = logical_not},
    {"BitwiseAnd", 2, 2, lower_elementwise, operation, OP_BITAND},
    {"BitwiseOr", 2, 2, lower_elementwise, operation, OP_BITOR},
    {"BitwiseXor", 2, 2, lower_elementwise, operation, OP_BITXOR},
    {"BitwiseLeftShift", 2, 2, lower_elementwise, operation, OP_SHL},
    {"BitwiseRightShift", 2, 2, lower_elementwise, operation, OP_SHR},
    {"BitwiseNot", 1, 1, lower_elementwise, .formula = bitwise_not},
    {"IsNaN", 1, 1, lower_elementwise, .formula = nan_test},
    {"IsFinite", 1, 1, lower_elementwise, .formula = finite_test},
    {"IsInf", 1, 1, lower_elementwise, .formula = infinity_test},
    {"Select", 3, 3, lower_elementwise, .formula = selection},
    {"Convert", 1, 1, .lower = lower_convert},
    {"ConvertLike", 2, 2, .lower = lower_convert_like},
    {"Identity", 1, 1, .lower = lower_convert_like},
    {0},
};
