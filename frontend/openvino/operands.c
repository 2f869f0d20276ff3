// A layer's inputs, and their shapes and axes.
#include <inttypes.h>

#include "frontend/openvino/lower.h"

bool has_input(const Layer *layer, int position) {
    return position < layer->inputs.count;
}

static const Port *source_of(const Layer *layer, int position) {
    if (!has_input(layer, position))
        REJECT(layer, "input %d is missing", position);
    const Port *port = layer->inputs.items[position]->source;
    if (!port->tensor)
        DECLINE(port->layer, "its output port %s is not supported, and \"%s\" uses it",
                xml_attribute(port->element, "id"), layer->name);
    return port;
}

Tensor *input(const Layer *layer, int position) {
    return source_of(layer, position)->tensor;
}

const Encoding *input_encoding(const Layer *layer, int position) {
    return source_of(layer, position)->encoding;
}

Tensor *input_of_rank(const Layer *layer, int position, int least, int most) {
    Tensor *tensor = input(layer, position);
    if (tensor->rank < least || tensor->rank > most)
        REJECT(layer, "input %d has the shape %s, but its rank must be at %s %d", position,
               tensor_shape_text(layer->context, tensor), tensor->rank < least ? "least" : "most",
               tensor->rank < least ? least : most);
    return tensor;
}

Tensor *input_of_shape(const Layer *layer, int position, Integers shape) {
    Tensor *tensor = input(layer, position);
    if (!same_integers(shape_of(layer, tensor), shape))
        REJECT(layer, "input %d must have the shape %s, not %s", position,
               integers_text(layer->context, shape), tensor_shape_text(layer->context, tensor));
    return tensor;
}

const double *input_numbers(const Layer *layer, int position) {
    const Tensor *tensor = input(layer, position);
    if (!is_known(tensor))
        DECLINE(layer,
                "input %d, \"%s\", must be known at compile time: at most %d elements, computed "
                "from small constants and shapes",
                position, tensor->name, MAX_FOLDED_ELEMENTS);
    double *numbers = as_numbers(layer->context, tensor, known_data(layer->model, tensor));
    for (int64_t i = 0; i < tensor->size && is_u64(input_encoding(layer, position)); i++)
        numbers[i] += numbers[i] < 0 ? 0x1p64 : 0;
    return numbers;
}

Integers input_integers(const Layer *layer, int position) {
    const double *numbers = input_numbers(layer, position);
    Integers integers = repeated(layer, 0, (int)input(layer, position)->size);
    for (int i = 0; i < integers.count; i++)
        integers.items[i] = saturate(numbers[i]);
    return integers;
}

double input_number(const Layer *layer, int position) {
    if (input(layer, position)->size != 1)
        REJECT(layer, "input %d must have one element", position);
    return *input_numbers(layer, position);
}

Integers shape_of(const Layer *layer, const Tensor *tensor) {
    return tensor_shape(layer->context, tensor);
}

Integers repeated(const Layer *layer, int64_t integer, int count) {
    Integers integers = LIST_OF(Integers, NEW_ARRAY(layer->context, int64_t, count), count);
    EACH (item, integers)
        *item = integer;
    return integers;
}

Integers first_integers(const Layer *layer, int count) {
    Integers integers = repeated(layer, 0, count);
    for (int i = 0; i < count; i++)
        integers.items[i] = i;
    return integers;
}

void require_count(const Layer *layer, const char *what, Integers integers, int count) {
    if (integers.count != count)
        REJECT(layer, "%s must have %d values, but has %d", what, count, integers.count);
}

int64_t checked_product(const Layer *layer, int64_t a, int64_t b) {
    int64_t product;
    if (__builtin_mul_overflow(a, b, &product) || product > MAX_INDEX_VALUE ||
        product < -MAX_INDEX_VALUE)
        fail(layer->context, FAULT_LIMIT, layer->place,
             "its extents are too large: %" PRId64 " x %" PRId64 " overflows", a, b);
    return product;
}

Integers broadcast_shapes(const Layer *layer, Integers a, Integers b) {
    Integers shape = repeated(layer, 1, (int)max64(a.count, b.count));
    for (int back = 1; back <= shape.count; back++) {
        int64_t left = back <= a.count ? a.items[a.count - back] : 1;
        int64_t right = back <= b.count ? b.items[b.count - back] : 1;
        if (left != right && left != 1 && right != 1)
            REJECT(layer, "the shapes %s and %s do not broadcast", integers_text(layer->context, a),
                   integers_text(layer->context, b));
        shape.items[shape.count - back] = left == 1 ? right : left;
    }
    return shape;
}

int axis_of(const Layer *layer, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        REJECT(layer, "a tensor of rank %d has no axis %" PRId64, rank, axis);
    return (int)(axis < 0 ? axis + rank : axis);
}

AxisSet axis_set(const Layer *layer, Integers axes, int rank) {
    if (rank > MAX_RANK)
        fail(layer->context, FAULT_LIMIT, layer->place, "its result has %d axes; the limit is %d",
             rank, MAX_RANK);
    AxisSet set = 0;
    EACH (axis, axes)
        set |= 1U << axis_of(layer, *axis, rank);
    return set;
}
