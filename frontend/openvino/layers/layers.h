// The table of layers, split by family, and what the families borrow from each other.
#ifndef TEXC_FRONTEND_OPENVINO_LAYERS_LAYERS_H
#define TEXC_FRONTEND_OPENVINO_LAYERS_LAYERS_H

#include "frontend/openvino/lower.h"

// An element of the result from the matching elements `x` of the inputs.
typedef const Value *ElementFormula(Layer *layer, const Value *const *x);

struct LayerType {
    const char *name;
    int least_inputs, most_inputs;
    void (*lower)(Layer *layer);
    ElementFormula *formula; // for lower_elementwise and lower_rounded
    int variant;             // tells apart the types that share a function
};

// Each of these lists ends with a zeroed entry.
extern const LayerType *const layer_families[];
extern const LayerType activation_layers[], arithmetic_layers[], convolution_layers[],
    fourier_layers[], gathering_layers[], matrix_layers[], normalization_layers[], pooling_layers[],
    quantization_layers[], recurrent_layers[], reduction_layers[], resampling_layers[],
    reshaping_layers[], sampling_layers[], scattering_layers[], slicing_layers[], sorting_layers[],
    terminal_layers[], trigonometric_layers[];

// terminals.c: every shape in the options must be for an input, and every dynamic input have one.
void check_fixed_shapes(const Model *model);

// activation.c
const Value *logistic(const Layer *layer, const Value *x);

// arithmetic.c
void lower_elementwise(Layer *layer);
void lower_rounded(Layer *layer); // the same, but an integer is the nearest, and not truncated
// With "pdpd", an operand begins at the axis that an attribute gives. This is the axis after it.
int pdpd_end(const Layer *layer, const char *axis_name, const Tensor *operand, int rank);
const Value *operation(Layer *layer, const Value *const *x); // the Op that is the type's variant
const Value *raised(Layer *layer, const Value *const *x);
const Value *square(const Layer *layer, const Value *x);
// `magnitude`, negated where `x` is negative.
const Value *signed_like(const Layer *layer, const Value *x, const Value *magnitude);
const Value *is_nan(const Layer *layer, const Value *x);

// gathering.c
// The position on an axis that an element of the second input picks. A negative one counts from
// the end.
const Index *picked_position(const Layer *layer, const Value *pick, int64_t extent);
// In the ND layers, the last axis of the indices holds positions on that many axes of the data,
// starting at `first`. This is the axis after those.
int end_of_picked_axes(const Layer *layer, int first);
// Those positions, from the element `pick` of the other axes of `picks`.
IndexList picked_positions(const Layer *layer, Tensor *picks, IndexList pick, int first);
Integers shape_of_slices(const Layer *layer, int end); // one slice of the data for each pick
// `head`, and then `tail` from `tail_start` on.
IndexList joined(const Layer *layer, IndexList head, IndexList tail, int tail_start);

// reduction.c: a stage that reduces `axes` of a tensor, and how to read such a stage back.
typedef struct {
    IndexList at;      // of the result, which lacks those axes
    IndexList over;    // the reduction's variables
    IndexList element; // of the tensor
    double count;      // of terms
} ReductionSubscripts;

ReductionSubscripts reduction_over(const Layer *layer, const Tensor *tensor, AxisSet axes);
const Value *load_reduced(const Layer *layer, Tensor *reduced, IndexList at, AxisSet axes);

// normalization.c
typedef struct {
    int axis;
    bool is_logarithmic;
    bool is_masked; // a row that is all -inf gives zeros
    Tensor *sink;   // if any, one more score for each row, whose weight is dropped
} Softmax;

Tensor *softmax(Layer *layer, Tensor *x, Softmax how);

// reshaping.c
Tensor *reshape(Layer *layer, Tensor *x, Integers shape);

// slicing.c: evenly spaced positions on an axis.
typedef struct {
    int64_t start, step, count;
} Slice;

const Index *slice_position(const Layer *layer, Slice slice, const Index *index);
int axis_input(const Layer *layer, int position); // that input, as an axis of the first

// resampling.c
const Value *cubic_kernel(const Layer *layer, const Value *distance); // from 0 to 2
// Pads `x` with `fill`; negative amounts crop.
Tensor *pad(Layer *layer, Tensor *x, Integers before, Integers after, const Value *fill);

// unsigned.c
void lower_u64(Layer *layer); // any layer whose first input is a u64
const Value *u64_to_float(const Layer *layer, ElementType type, const Value *a);
const Value *u64_quotient(const Layer *layer, const Value *a, const Value *b);

#endif
