// Activation functions.
#include <math.h>

#include "frontend/openvino/layers/layers.h"

static const Value *one_plus(const Layer *layer, const Value *x) {
    return binary(layer, OP_ADD, number(layer, 1), x);
}

static const Value *one_plus_exp_of_minus(const Layer *layer, const Value *x) {
    return one_plus(layer, unary(layer, OP_EXP, unary(layer, OP_NEG, x)));
}

static const Value *unless_negative(const Layer *layer, const Value *x, const Value *otherwise) {
    return choose(layer, with_number(layer, OP_LESS, x, 0), otherwise, x);
}

static const Value *clamped(Layer *layer, const Value *const *x) {
    double low = real_attribute(layer, "min", NULL), high = real_attribute(layer, "max", NULL);
    if (gives_floats(layer))
        return clamp(layer, x[0], low, high);
    Interval range = type_range(output_type(layer));
    const Value *lifted =
        low > (double)range.min ? with_number(layer, OP_MAX, x[0], ceil(low)) : x[0];
    return high < (double)range.max ? with_number(layer, OP_MIN, lifted, floor(high)) : lifted;
}

const Value *logistic(const Layer *layer, const Value *x) {
    return binary(layer, OP_DIV, number(layer, 1), one_plus_exp_of_minus(layer, x));
}

static const Value *sigmoid(Layer *layer, const Value *const *x) {
    return logistic(layer, x[0]);
}

static const Value *swish(Layer *layer, const Value *const *x) {
    const Value *scaled = x[1] ? binary(layer, OP_MUL, x[0], x[1]) : x[0];
    return binary(layer, OP_DIV, x[0], one_plus_exp_of_minus(layer, scaled));
}

static const Value *h_sigmoid(Layer *layer, const Value *const *x) {
    return with_number(layer, OP_MUL, clamp(layer, with_number(layer, OP_ADD, x[0], 3), 0, 6),
                       1.0 / 6);
}

static const Value *h_swish(Layer *layer, const Value *const *x) {
    return binary(layer, OP_MUL, x[0], h_sigmoid(layer, x));
}

static const Value *hard_sigmoid(Layer *layer, const Value *const *x) {
    return clamp(layer, binary(layer, OP_ADD, binary(layer, OP_MUL, x[0], x[1]), x[2]), 0, 1);
}

static const Value *gelu(Layer *layer, const Value *const *x) {
    const Value *curve = unary(layer, OP_ERF, with_number(layer, OP_MUL, x[0], M_SQRT1_2));
    if (choice_attribute(layer, "approximation_mode", "erf", "erf, tanh") == 1) {
        const Value *bend = with_number(layer, OP_MUL, square(layer, x[0]), 0.044715);
        const Value *cubic = binary(layer, OP_MUL, x[0], one_plus(layer, bend));
        curve = unary(layer, OP_TANH, with_number(layer, OP_MUL, cubic, sqrt(M_2_PI)));
    }
    return binary(layer, OP_MUL, with_number(layer, OP_MUL, x[0], 0.5), one_plus(layer, curve));
}

// log(1 + exp(x)), in a form that cannot overflow.
static const Value *soft_plus(Layer *layer, const Value *const *x) {
    const Value *e = unary(layer, OP_EXP, unary(layer, OP_NEG, unary(layer, OP_ABS, x[0])));
    return binary(layer, OP_ADD, unary(layer, OP_RELU, x[0]), unary(layer, OP_LOG1P, e));
}

// With e = exp(x), tanh(log(1 + e)) is n / (n + 2) for n = e (e + 2). Past x = 20 that is 1.
static const Value *mish(Layer *layer, const Value *const *x) {
    const Value *e = unary(layer, OP_EXP, with_number(layer, OP_MIN, x[0], 20));
    const Value *n = binary(layer, OP_MUL, e, with_number(layer, OP_ADD, e, 2));
    return binary(layer, OP_MUL, x[0], binary(layer, OP_DIV, n, with_number(layer, OP_ADD, n, 2)));
}

static const Value *soft_sign(Layer *layer, const Value *const *x) {
    return binary(layer, OP_DIV, x[0], one_plus(layer, unary(layer, OP_ABS, x[0])));
}

static const Value *exponential_unit(const Layer *layer, const Value *x, const Value *alpha) {
    return unless_negative(layer, x, binary(layer, OP_MUL, alpha, unary(layer, OP_EXPM1, x)));
}

static const Value *elu(Layer *layer, const Value *const *x) {
    return exponential_unit(layer, x[0], number(layer, real_attribute(layer, "alpha", NULL)));
}

static const Value *selu(Layer *layer, const Value *const *x) {
    return binary(layer, OP_MUL, x[2], exponential_unit(layer, x[0], x[1]));
}

// A vector with one slope for each channel runs along the channels, not along the last axis.
static void lower_prelu(Layer *layer) {
    Tensor *x = input(layer, 0), *slopes = input(layer, 1);
    IndexList at = subscripts_of(layer, x);
    bool is_by_channel = slopes->rank == 1 && x->rank > 1 && slopes->shape[0] == x->shape[1];
    const Value *slope =
        load_broadcast(layer, slopes, is_by_channel ? LIST_OF(IndexList, at.items, 2) : at);
    const Value *element = load(layer, x, at);
    emit(layer, at, unless_negative(layer, element, binary(layer, OP_MUL, element, slope)));
}

const LayerType activation_layers[] = {
    {"ReLU", 1, 1, lower_elementwise, operation, OP_RELU},
    {"Tanh", 1, 1, lower_rounded, operation, OP_TANH},
    {"Clamp", 1, 1, lower_elementwise, .formula = clamped},
    {"Sigmoid", 1, 1, lower_elementwise, .formula = sigmoid},
    {"Swish", 1, 2, lower_elementwise, .formula = swish},
    {"HSigmoid", 1, 1, lower_elementwise, .formula = h_sigmoid},
    {"HSwish", 1, 1, lower_elementwise, .formula = h_swish},
    {"HardSigmoid", 3, 3, lower_elementwise, .formula = hard_sigmoid},
    {"Gelu", 1, 1, lower_elementwise, .formula = gelu},
    {"SoftPlus", 1, 1, lower_elementwise, .formula = soft_plus},
    {"Mish", 1, 1, lower_elementwise, .formula = mish},
    {"SoftSign", 1, 1, lower_elementwise, .formula = soft_sign},
    {"Elu", 1, 1, lower_elementwise, .formula = elu},
    {"Selu", 3, 3, lower_elementwise, .formula = selu},
    {"PReLU", 2, 2, .lower = lower_prelu},
    {0},
};
