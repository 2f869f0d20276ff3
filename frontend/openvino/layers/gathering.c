// Layers that read the elements that a second input picks.
#include <inttypes.h>

#include "frontend/openvino/layers/layers.h"

// Whether the second input is known, evenly spaced and inside the axis.
static bool picks_slice(const Layer *layer, int64_t extent, Slice *slice) {
    if (!is_known(input(layer, 1)))
        return false;
    Integers picks = input_integers(layer, 1);
    EACH (pick, picks) {
        if (*pick < -extent || *pick >= extent)
            return false;
        *pick = floor_mod(*pick, extent);
    }
    *slice = (Slice){picks.count > 0 ? picks.items[0] : 0,
                     picks.count > 1 ? picks.items[1] - picks.items[0] : 1, picks.count};
    for (int i = 0; i < picks.count; i++)
        if (picks.items[i] != slice->start + i * slice->step)
            return false;
    return true;
}

static const Index *from_either_end(const Layer *layer, const Value *pick, int64_t extent) {
    return data_index(layer, choose(layer, with_number(layer, OP_LESS, pick, 0),
                                    with_number(layer, OP_ADD, pick, (double)extent), pick));
}

// A u64 that looks negative is out of range.
const Index *picked_position(const Layer *layer, const Value *pick, int64_t extent) {
    return is_u64(input_encoding(layer, 1)) ? data_index(layer, pick)
                                            : from_either_end(layer, pick, extent);
}

// The result's axes are those of the data, with those of the picks in place of one. A pick that is
// out of range gives 0.
static void lower_gather(Layer *layer) {
    Context *context = layer->context;
    Tensor *x = input(layer, 0), *picks = input(layer, 1);
    int axis = axis_input(layer, 2);
    int64_t stated = integer_attribute(layer, "batch_dims", "0");
    int batch = stated == picks->rank ? picks->rank : axis_of(layer, stated, picks->rank);
    if (batch > axis)
        REJECT(layer, "batch_dims is past its axis");
    Integers shape = LIST_OF(Integers, x->shape, axis);
    for (int i = batch; i < picks->rank; i++)
        PUSH(context, shape, picks->shape[i]);
    for (int i = axis + 1; i < x->rank; i++)
        PUSH(context, shape, x->shape[i]);

    IndexList at = subscripts_over(layer, shape), pick = {0}, element = {0};
    for (int i = 0; i < picks->rank; i++)
        PUSH(context, pick, at.items[i < batch ? i : axis + i - batch]);
    pick = subscripts_broadcast(layer, picks, picks->rank, pick);
    Slice slice;
    bool is_slice = picks_slice(layer, x->shape[axis], &slice);
    const Index *k = is_slice
                         ? slice_position(layer, slice, index_flatten(context, pick, picks->shape))
                         : picked_position(layer, load(layer, picks, pick), x->shape[axis]);
    for (int i = 0; i < x->rank; i++)
        PUSH(context, element, i == axis ? k : at.items[i < axis ? i : at.count - x->rank + i]);
    emit(layer, at, load_or(layer, x, element, (IndexList){0}, number(layer, 0)));
}

static void lower_gather_elements(Layer *layer) {
    Tensor *x = input(layer, 0), *picks = input_of_rank(layer, 1, x->rank, x->rank);
    int axis = axis_of(layer, integer_attribute(layer, "axis", NULL), x->rank);
    for (int other = 0; other < x->rank; other++)
        if (other != axis && picks->shape[other] > x->shape[other])
            REJECT(layer, "its indices are longer than its data on axis %d", other);
    IndexList at = subscripts_of(layer, picks);
    const Index *k = picked_position(layer, load(layer, picks, at), x->shape[axis]);
    emit(layer, at, load_along(layer, x, at, axis, k));
}

IndexList joined(const Layer *layer, IndexList head, IndexList tail, int tail_start) {
    IndexList all = {0};
    PUSH_ALL(layer->context, all, head);
    for (int i = tail_start; i < tail.count; i++)
        PUSH(layer->context, all, tail.items[i]);
    return all;
}

int end_of_picked_axes(const Layer *layer, int first) {
    const Tensor *x = input(layer, 0), *picks = input_of_rank(layer, 1, 1, MAX_RANK);
    int64_t count = picks->shape[picks->rank - 1];
    if (count > x->rank - first)
        REJECT(layer, "its indices have %" PRId64 " positions, for %d axes", count,
               x->rank - first);
    return first + (int)count;
}

Integers shape_of_slices(const Layer *layer, int end) {
    const Tensor *x = input(layer, 0);
    Integers shape = shape_of(layer, input(layer, 1));
    shape.count--;
    for (int axis = end; axis < x->rank; axis++)
        PUSH(layer->context, shape, x->shape[axis]);
    return shape;
}

IndexList picked_positions(const Layer *layer, Tensor *picks, IndexList pick, int first) {
    IndexList positions = {0};
    for (int i = 0; i < picks->shape[picks->rank - 1]; i++) {
        const Index *last = index_constant(layer->context, i);
        const Value *element = load(layer, picks, joined(layer, pick, AT(last), 0));
        PUSH(layer->context, positions,
             picked_position(layer, element, input(layer, 0)->shape[first + i]));
    }
    return positions;
}

// Before opset8, the batch's axes become one.
static void lower_gather_nd(Layer *layer) {
    Tensor *x = input(layer, 0), *picks = input(layer, 1);
    int batch = axis_of(layer, integer_attribute(layer, "batch_dims", "0"), picks->rank);
    int end = end_of_picked_axes(layer, batch);
    for (int axis = 0; axis < batch; axis++)
        if (x->shape[axis] != picks->shape[axis])
            REJECT(layer, "its inputs differ on the batch axis %d", axis);

    Integers shape = shape_of_slices(layer, end);
    IndexList at = subscripts_over(layer, shape);
    IndexList pick = LIST_OF(IndexList, at.items, picks->rank - 1);
    IndexList element = joined(layer, LIST_OF(IndexList, at.items, batch),
                               picked_positions(layer, picks, pick, batch), 0);
    Tensor *slices =
        define(layer, "slices", at, load(layer, x, joined(layer, element, at, pick.count)));
    for (; batch > 1 && layer->opset < 8; batch--) {
        shape.items[1] *= shape.items[0];
        shape = LIST_OF(Integers, shape.items + 1, shape.count - 1);
    }
    publish(layer, shape.count < at.count ? reshape(layer, slices, shape) : slices);
}

// The inputs are the classes, their count, and the values on and off a class.
static void lower_one_hot(Layer *layer) {
    Tensor *classes = input(layer, 0);
    int axis = axis_of(layer, integer_attribute(layer, "axis", NULL), classes->rank + 1);
    int64_t count = saturate(input_number(layer, 1));
    Integers shape = {0};
    for (int i = 0; i <= classes->rank; i++)
        PUSH(layer->context, shape, i == axis ? count : classes->shape[i - (i > axis)]);
    IndexList at = subscripts_over(layer, shape), conditions = {0};
    const Value *class = load_reduced(layer, classes, at, 1U << axis);
    bool wraps = choice_attribute(layer, "negative_indices_mode", "ignore_negative",
                                  "ignore_negative, ignore-negative, normalize") == 2;
    const Index *position = wraps && !is_u64(layer->encoding) ? from_either_end(layer, class, count)
                                                              : data_index(layer, class);
    conditions_add_range(layer->context, &conditions,
                         index_sub(layer->context, position, at.items[axis]), 0, 1);
    layer->encoding = input_encoding(layer, 2);
    emit(layer, at,
         where_all(layer, conditions, load_broadcast(layer, input(layer, 2), at),
                   load_broadcast(layer, input(layer, 3), at)));
}

static void lower_reverse_sequence(Layer *layer) {
    Context *context = layer->context;
    Tensor *x = input(layer, 0);
    int batch = axis_of(layer, integer_attribute(layer, "batch_axis", "0"), x->rank);
    int axis = axis_of(layer, integer_attribute(layer, "seq_axis", "1"), x->rank);
    IndexList at = subscripts_of(layer, x);
    const Index *length = data_index(
        layer, load_broadcast(layer, input(layer, 1), LIST_OF(IndexList, at.items + batch, 1)));
    const Index *mirrored = index_offset(context, index_sub(context, length, at.items[axis]), -1);
    emit(layer, at,
         where(layer, mirrored, load_along(layer, x, at, axis, mirrored), load(layer, x, at)));
}

const LayerType gathering_layers[] = {
    {"Gather", 3, 3, .lower = lower_gather},
    {"GatherElements", 2, 2, .lower = lower_gather_elements},
    {"GatherND", 2, 2, .lower = lower_gather_nd},
    {"OneHot", 4, 4, .lower = lower_one_hot},
    {"ReverseSequence", 2, 2, .lower = lower_reverse_sequence},
    {0},
};
