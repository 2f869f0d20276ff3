// The vocabulary in which layers/ turns a layer into stages.
//
// A lowering makes subscripts over the shape of its result, builds the value of the element at
// those subscripts, and emits it:
//     IndexList at = subscripts_of(layer, x);
//     emit(layer, at, unary(layer, OP_RELU, load(layer, x, at)));
#ifndef TEXC_FRONTEND_OPENVINO_LOWER_H
#define TEXC_FRONTEND_OPENVINO_LOWER_H

#include "frontend/openvino/constants.h"

// Inputs

Tensor *input(const Layer *layer, int position);
Tensor *input_of_rank(const Layer *layer, int position, int least, int most);
Tensor *input_of_shape(const Layer *layer, int position, Integers shape);
bool has_input(const Layer *layer, int position);
const Encoding *input_encoding(const Layer *layer, int position);
// The elements of an input that must be known at compile time.
const double *input_numbers(const Layer *layer, int position);
Integers input_integers(const Layer *layer, int position);
double input_number(const Layer *layer, int position); // it has one element

// Shapes and axes

typedef uint32_t AxisSet;

Integers shape_of(const Layer *layer, const Tensor *tensor);
Integers repeated(const Layer *layer, int64_t integer, int count);
#define SHAPE(...)                                                                                 \
    LIST_OF(Integers, ((int64_t[]){__VA_ARGS__}), COUNT_OF(((int64_t[]){__VA_ARGS__})))
Integers first_integers(const Layer *layer, int count); // 0, 1, 2...
void require_count(const Layer *layer, const char *what, Integers integers, int count);
int64_t checked_product(const Layer *layer, int64_t a, int64_t b);
// The shape to which both stretch, when they are aligned on the right.
Integers broadcast_shapes(const Layer *layer, Integers a, Integers b);
// Negative axes count from the end.
int axis_of(const Layer *layer, int64_t axis, int rank);
AxisSet axis_set(const Layer *layer, Integers axes, int rank);

// Some layers let a scalar be named by axis 0.
static inline int nameable_axes(const Tensor *tensor) {
    return tensor->rank > 0 ? tensor->rank : 1;
}

static inline bool has_axis(AxisSet axes, int axis) {
    return axes >> axis & 1;
}

static inline AxisSet axes_from(int first, int rank) {
    return ((1U << rank) - 1) >> first << first;
}

// Subscripts. These make new variables, which belong to one stage.

#define AT(...)                                                                                    \
    LIST_OF(IndexList, ((const Index *[]){__VA_ARGS__}), COUNT_OF(((const Index *[]){__VA_ARGS__})))
const Index *new_subscript(const Layer *layer, const char *name, int64_t extent);
IndexList subscripts_over(const Layer *layer, Integers shape);
// Over the shape of `tensor`; the second with another extent on one axis.
IndexList subscripts_of(const Layer *layer, const Tensor *tensor);
IndexList subscripts_resized(const Layer *layer, const Tensor *tensor, int axis, int64_t extent);
IndexList with_subscript(const Layer *layer, IndexList subscripts, int axis, const Index *index);
// Those of the first `rank` axes of a tensor that is broadcast to `at`.
IndexList subscripts_broadcast(const Layer *layer, const Tensor *tensor, int rank, IndexList at);

// Values. An operation is done in the greater of its operands' types, or in floats if it must be.

// Of the layer's next output.
ElementType output_type(const Layer *layer);
bool gives_floats(const Layer *layer);
// These have that type, unless it cannot hold the number.
const Value *number(const Layer *layer, double constant);
const Value *number_of_index(const Layer *layer, const Index *index);
// What a maximum or a minimum starts from in OpenVINO: an end of the finite numbers.
const Value *finite_identity(const Layer *layer, Op reducer);
// An integer as a float that is wide enough for it.
const Value *real(const Layer *layer, const Value *a);
// The nearest integer, if the layer gives integers.
const Value *nearest(const Layer *layer, const Value *a);
const Value *unary(const Layer *layer, Op op, const Value *a);
const Value *binary(const Layer *layer, Op op, const Value *a, const Value *b);
const Value *with_number(const Layer *layer, Op op, const Value *a, double b);
const Value *clamp(const Layer *layer, const Value *x, double low, double high);
const Value *choose(const Layer *layer, const Value *test, const Value *a, const Value *b);
const Value *where(const Layer *layer, const Index *condition, const Value *a, const Value *b);
const Value *where_all(const Layer *layer, IndexList conditions, const Value *a, const Value *b);
const Value *reduce(const Layer *layer, Op reducer, IndexList over, const Value *value);
// It saturates, as any cast from a float does.
const Value *float_to_u64(const Layer *layer, const Value *a);
// An integer, for a subscript or a condition.
const Index *data_index(const Layer *layer, const Value *a);

const Value *load(const Layer *layer, Tensor *tensor, IndexList subscripts);
const Value *load_along(const Layer *layer, Tensor *tensor, IndexList at, int axis,
                        const Index *index);
const Value *load_broadcast(const Layer *layer, Tensor *tensor, IndexList at);
// `fill` where the subscripts are outside the tensor or one of `conditions` fails.
const Value *load_or(const Layer *layer, Tensor *tensor, IndexList subscripts, IndexList conditions,
                     const Value *fill);

// Stages. One that reads only small constants is computed at once, and gives a constant.

// A step towards the layer's result, called "layer/role".
Tensor *define(Layer *layer, const char *role, IndexList at, const Value *value);
// The two halves of that, for a stage of a recurrence, which is read before it is defined.
Tensor *declare_stage(Layer *layer, const char *role, ElementType type, Integers shape);
void define_declared(Layer *layer, Tensor *tensor, IndexList at, const Value *value);
// Both make the layer's next output, in its type.
void publish(Layer *layer, Tensor *tensor);
void emit(Layer *layer, IndexList at, const Value *value);
// A stage even if `tensor` is a constant.
Tensor *define_copy(const Layer *layer, const char *name, Tensor *tensor, ElementType type);

#endif
