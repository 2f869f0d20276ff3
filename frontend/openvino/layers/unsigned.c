// u64, which the IR lacks, is held as the i64 with the same bits. That serves as it is for moving
// elements, and for arithmetic that wraps. This file has what the other layers need.
#include <math.h>
#include <string.h>
#include <strings.h>

#include "frontend/openvino/layers/layers.h"

static const Value *bits(const Layer *layer, int64_t integer) {
    return value_scalar(layer->context, TYPE_I64, (Scalar){.integer = integer});
}

static const Value *has_top_bit(const Layer *layer, const Value *a) {
    return with_number(layer, OP_LESS, a, 0);
}

// To or from an i64 that is in the same order.
static const Value *flipped(const Layer *layer, const Value *a) {
    return binary(layer, OP_BITXOR, a, bits(layer, INT64_MIN));
}

static const Value *is_at_least(const Layer *layer, const Value *a, const Value *b) {
    return binary(layer, OP_AT_MOST, flipped(layer, b), flipped(layer, a));
}

static const Value *halved(const Layer *layer, const Value *a) {
    return binary(layer, OP_BITAND, with_number(layer, OP_SHR, a, 1), bits(layer, INT64_MAX));
}

// The half keeps the lowest bit, so that it rounds as the whole does.
const Value *u64_to_float(const Layer *layer, ElementType type, const Value *a) {
    const Value *half =
        binary(layer, OP_BITOR, halved(layer, a), with_number(layer, OP_BITAND, a, 1));
    return choose(layer, has_top_bit(layer, a),
                  with_number(layer, OP_MUL, value_cast(layer->context, type, half), 2),
                  value_cast(layer->context, type, a));
}

static const Value *remainder_after(const Layer *layer, const Value *a, const Value *b,
                                    const Value *quotient) {
    return binary(layer, OP_SUB, a, binary(layer, OP_MUL, quotient, b));
}

// Twice the quotient of the half is at most 1 too small.
const Value *u64_quotient(const Layer *layer, const Value *a, const Value *b) {
    const Value *of_half = binary(layer, OP_DIV, halved(layer, a), b);
    const Value *guess = choose(layer, has_top_bit(layer, b), bits(layer, 0),
                                with_number(layer, OP_SHL, of_half, 1));
    const Value *is_short = is_at_least(layer, remainder_after(layer, a, b, guess), b);
    return choose(layer, b, binary(layer, OP_ADD, guess, is_short), bits(layer, 0));
}

static const Value *quotient(Layer *layer, const Value *const *x) {
    return u64_quotient(layer, x[0], x[1]);
}

static const Value *modulus(Layer *layer, const Value *const *x) {
    return choose(layer, x[1], remainder_after(layer, x[0], x[1], quotient(layer, x)),
                  bits(layer, 0));
}

static const Value *shifted_right(Layer *layer, const Value *const *x) {
    const Value *rest = with_number(layer, OP_SUB, x[1], 1);
    return choose(layer, x[1], binary(layer, OP_SHR, halved(layer, x[0]), rest), x[0]);
}

// From 2^62 on, powers repeat with that period.
static const Value *power(Layer *layer, const Value *const *x) {
    const Value *lower = with_number(layer, OP_BITOR, flipped(layer, x[1]), 0x1p62);
    return raised(layer,
                  (const Value *[]){x[0], choose(layer, has_top_bit(layer, x[1]), lower, x[1])});
}

static const Value *itself(Layer *layer, const Value *const *x) {
    (void)layer;
    return x[0];
}

static const Value *sign(Layer *layer, const Value *const *x) {
    return choose(layer, x[0], bits(layer, 1), bits(layer, 0));
}

static const Value *flipped_bound(const Layer *layer, double bound) {
    return flipped(layer, float_to_u64(layer, value_constant(layer->context, TYPE_F64, bound)));
}

static const Value *clamped(Layer *layer, const Value *const *x) {
    const Value *low = flipped_bound(layer, ceil(real_attribute(layer, "min", NULL)));
    const Value *high = flipped_bound(layer, floor(real_attribute(layer, "max", NULL)));
    return flipped(layer,
                   binary(layer, OP_MIN, binary(layer, OP_MAX, flipped(layer, x[0]), low), high));
}

static const LayerType own_formulas[] = {
    {"Divide", .formula = quotient},  {"Mod", .formula = modulus},
    {"FloorMod", .formula = modulus}, {"BitwiseRightShift", .formula = shifted_right},
    {"Power", .formula = power},      {"Abs", .formula = itself},
    {"ReLU", .formula = itself},      {"Sign", .formula = sign},
    {"Clamp", .formula = clamped},
};

// What a layer's usual lowering is given in place of u64 data.
typedef enum { AS_BITS, AS_FLIPPED, AS_F64 } View;

static const char *const layers_by_view[] = {
    [AS_BITS] = "Result, ReadValue, Assign, ShapeOf, Range, Eye, Convert, ConvertLike, Identity, "
                "Add, Subtract, Multiply, SquaredDifference, Negative, Floor, Ceiling, Round, "
                "Equal, NotEqual, IsNaN, IsInf, IsFinite, BitwiseAnd, BitwiseOr, BitwiseXor, "
                "BitwiseNot, BitwiseLeftShift, ReduceSum, ReduceProd, ReduceL1, CumSum, MatMul, "
                "Einsum, Convolution, GroupConvolution, ConvolutionBackpropData, "
                "GroupConvolutionBackpropData, Col2Im, Reshape, Squeeze, Unsqueeze, Transpose, "
                "Broadcast, Tile, ShuffleChannels, DepthToSpace, SpaceToDepth, BatchToSpace, "
                "SpaceToBatch, Concat, Split, VariadicSplit, Slice, StridedSlice, Reverse, "
                "ReverseSequence, Roll, Pad, Gather, GatherElements, GatherND, OneHot, "
                "ScatterUpdate, ScatterElementsUpdate, ScatterNDUpdate",
    [AS_FLIPPED] = "Less, LessEqual, Greater, GreaterEqual, Maximum, Minimum, ReduceMax, "
                   "ReduceMin, TopK, MaxPool, AdaptiveMaxPool",
    [AS_F64] = "Sqrt, Exp, Log, Erf, Tanh, Sigmoid, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, "
               "Asinh, Acosh, Atanh, ReduceMean, ReduceL2, AvgPool, AdaptiveAvgPool, Interpolate",
};

static bool says(const Layer *layer, const char *name, const char *value) {
    return strcasecmp(text_attribute(layer, name, ""), value) == 0;
}

static View view_for(const Layer *layer) {
    const char *type = layer->type->name;
    if (strstr(type, "Scatter") &&
        (says(layer, "reduction", "min") || says(layer, "reduction", "max")))
        return AS_FLIPPED;
    if (strcmp(type, "Interpolate") == 0 && says(layer, "mode", "nearest"))
        return AS_BITS;
    for (int view = 0; view < COUNT_OF(layers_by_view); view++) {
        NameList names = split_list(layer->context, layers_by_view[view]);
        EACH (name, names)
            if (strcmp(*name, type) == 0)
                return (View)view;
    }
    DECLINE(layer, "it is not supported for u64");
}

static void view_input(Layer *layer, int position, View view) {
    Tensor *x = input(layer, position);
    IndexList at = subscripts_of(layer, x);
    const Value *element = load(layer, x, at);
    Port *port = layer->inputs.items[position];
    port->source = duplicate(layer->context, port->source, 1, sizeof(Port));
    port->source->tensor = view == AS_FLIPPED
                               ? define(layer, "flipped", at, flipped(layer, element))
                               : define(layer, "real", at, u64_to_float(layer, TYPE_F64, element));
}

// Emits the first output again.
static void flip_output(Layer *layer) {
    Tensor *result = layer->outputs.items[0]->tensor;
    result->name = unique_name(layer->model, format(layer->context, "%s/flipped", layer->name));
    result->aliases = (NameList){0};
    result->label = NULL;
    Layer again = *layer;
    again.published = 0;
    again.encoding = layer->outputs.items[0]->encoding;
    IndexList at = subscripts_of(layer, result);
    emit(&again, at, flipped(layer, load(layer, result, at)));
}

void lower_u64(Layer *layer) {
    for (int i = 0; i < COUNT_OF(own_formulas); i++)
        if (strcmp(own_formulas[i].name, layer->type->name) == 0) {
            layer->type = &own_formulas[i];
            lower_elementwise(layer);
            return;
        }
    View view = view_for(layer);
    // Unless the layer is elementwise, its only other data is a scatter's updates.
    for (int i = 0; view != AS_BITS && has_input(layer, i); i++)
        if (i == 0 || layer->type->formula || (i == 2 && view == AS_FLIPPED))
            view_input(layer, i, view);
    layer->type->lower(layer);
    if (view == AS_FLIPPED && is_u64(layer->outputs.items[0]->encoding))
        flip_output(layer);
}
