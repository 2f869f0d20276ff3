// Layers that reduce along axes: the Reduce family and CumSum.
#include "frontend/openvino/layers/layers.h"

typedef enum { SUM, MEAN, L1, L2, MAXIMUM, MINIMUM, PRODUCT } Statistic;

static ReductionSubscripts reduction_keeping(const Layer *layer, const Tensor *tensor, AxisSet axes,
                                             bool keeps_axes) {
    Context *context = layer->context;
    ReductionSubscripts reduction = {.element = subscripts_of(layer, tensor), .count = 1};
    for (int axis = 0; axis < tensor->rank; axis++) {
        const Index *subscript = reduction.element.items[axis];
        if (!has_axis(axes, axis)) {
            PUSH(context, reduction.at, subscript);
            continue;
        }
        PUSH(context, reduction.over, subscript);
        reduction.count *= (double)tensor->shape[axis];
        if (keeps_axes)
            PUSH(context, reduction.at, new_subscript(layer, format(context, "u%d", axis), 1));
    }
    return reduction;
}

ReductionSubscripts reduction_over(const Layer *layer, const Tensor *tensor, AxisSet axes) {
    return reduction_keeping(layer, tensor, axes, false);
}

const Value *load_reduced(const Layer *layer, Tensor *reduced, IndexList at, AxisSet axes) {
    IndexList kept = {0};
    for (int axis = 0; axis < at.count; axis++)
        if (!has_axis(axes, axis))
            PUSH(layer->context, kept, at.items[axis]);
    return load(layer, reduced, kept);
}

static const Value *statistic_of_nothing(const Layer *layer) {
    switch ((Statistic)layer->type->variant) {
    case MAXIMUM: return finite_identity(layer, OP_MAX);
    case MINIMUM: return finite_identity(layer, OP_MIN);
    default: return number(layer, layer->type->variant == PRODUCT);
    }
}

static const Value *statistic(const Layer *layer, Tensor *x, const ReductionSubscripts *r) {
    if (r->count == 0)
        return statistic_of_nothing(layer);
    const Value *term = load(layer, x, r->element);
    switch ((Statistic)layer->type->variant) {
    case SUM: return reduce(layer, OP_ADD, r->over, term);
    case MEAN:
        return with_number(layer, OP_DIV, reduce(layer, OP_ADD, r->over, real(layer, term)),
                           r->count);
    case L1:
        return reduce(layer, OP_ADD, r->over,
                      is_u64(layer->encoding) ? term : unary(layer, OP_ABS, term));
    case L2:
        return unary(layer, OP_SQRT,
                     reduce(layer, OP_ADD, r->over, square(layer, real(layer, term))));
    case MAXIMUM: return reduce(layer, OP_MAX, r->over, term);
    case MINIMUM: return reduce(layer, OP_MIN, r->over, term);
    default: return reduce(layer, OP_MUL, r->over, term);
    }
}

static void lower_reduce(Layer *layer) {
    Tensor *x = input(layer, 0);
    AxisSet axes = axis_set(layer, input_integers(layer, 1), nameable_axes(x));
    ReductionSubscripts reduction =
        reduction_keeping(layer, x, axes, flag_attribute(layer, "keep_dims", "0"));
    emit(layer, reduction.at, statistic(layer, x, &reduction));
}

static void lower_cum_sum(Layer *layer) {
    Context *context = layer->context;
    Tensor *x = input(layer, 0);
    int axis = axis_of(layer, has_input(layer, 1) ? saturate(input_number(layer, 1)) : 0, x->rank);
    IndexList at = subscripts_of(layer, x);
    const Index *k = new_subscript(layer, "k", x->shape[axis]);
    const Index *distance = index_scale(context, index_sub(context, at.items[axis], k),
                                        flag_attribute(layer, "reverse", "false") ? -1 : 1);
    const Index *counts =
        condition_at_least(context, distance, flag_attribute(layer, "exclusive", "false"));
    const Value *term = where(layer, counts, load_along(layer, x, at, axis, k), number(layer, 0));
    emit(layer, at, reduce(layer, OP_ADD, AT(k), term));
}

const LayerType reduction_layers[] = {
    {"ReduceSum", 2, 2, lower_reduce, .variant = SUM},
    {"ReduceMean", 2, 2, lower_reduce, .variant = MEAN},
    {"ReduceL1", 2, 2, lower_reduce, .variant = L1},
    {"ReduceL2", 2, 2, lower_reduce, .variant = L2},
    {"ReduceMax", 2, 2, lower_reduce, .variant = MAXIMUM},
    {"ReduceMin", 2, 2, lower_reduce, .variant = MINIMUM},
    {"ReduceProd", 2, 2, lower_reduce, .variant = PRODUCT},
    {"ReduceLogicalOr", 2, 2, lower_reduce, .variant = MAXIMUM},
    {"ReduceLogicalAnd", 2, 2, lower_reduce, .variant = MINIMUM},
    {"CumSum", 1, 2, .lower = lower_cum_sum},
    {0},
};
