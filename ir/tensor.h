// Row-major arrays.
#ifndef TEXC_IR_TENSOR_H
#define TEXC_IR_TENSOR_H

#include "base/list.h"
#include "ir/limits.h"
#include "ir/types.h"

typedef LIST(const char *) NameList;

// Stages that read themselves, or each other. They step together through some levels, like the
// loops of a nest, and within a step run in their order. Each read is of an element that is then
// computed.
typedef struct {
    int levels;
    bool falls[MAX_RANK]; // for each level, outermost first
    // Of a scan, which has one level, and else 0:
    int64_t span;   // subscripts that a step does at once
    int64_t period; // no read crosses a multiple of this
} Recurrence;

// A stage that has no axis for a level runs at its first step, or at its last. A part that a pass
// takes out of one may be done again at every step.
enum { AT_FIRST_STEP = -1, AT_LAST_STEP = -2, AT_EVERY_STEP = -3 };

typedef struct {
    const char *name;
    NameList aliases;  // other names that it answers to
    const char *label; // what messages and profiles call it; may be NULL
    const char *place; // where the source defines it, for messages; may be NULL
    ElementType type;
    const Interval *range; // of its integers, if that is known to be less than its type's
    int rank;
    int64_t shape[MAX_RANK];
    int64_t size; // elements
    bool is_input, is_output;
    bool is_constant; // the same on every run
    const void *data; // the elements of a constant that comes with the program; else NULL
    bool is_kept;     // the user wants it stored whole, with its axes as written
    bool has_slack;   // a cache line more can be loaded, past its last element
    bool is_local;    // to a region
    // These are set by order_recurrences, in ir/recurrence.h:
    const Recurrence *recurrence; // that its stage is part of, or NULL
    int8_t level_axes[MAX_RANK];  // the axis whose subscript is the step, for each level
    // Of a check, an i32 scalar: a run fails with this message if it comes out positive.
    const char *failure;
    int id;
} Tensor;

typedef LIST(Tensor *) TensorList;

Tensor *tensor_new(Context *context, const char *name, ElementType type, const int64_t *shape,
                   int rank);
const char *tensor_title(const Tensor *tensor);                // its label, or else its name
int tensor_position(TensorList tensors, const Tensor *tensor); // -1 when absent

// Whether it is needed even if no stage reads it.
static inline bool is_result(const Tensor *tensor) {
    return tensor->is_output || tensor->failure;
}

// Whether passes must leave it a tensor of its own, with the layout that it has.
static inline bool is_pinned(const Tensor *tensor) {
    return is_result(tensor) || tensor->is_kept || tensor->recurrence;
}

static inline int64_t tensor_bytes(const Tensor *tensor) {
    return tensor->size * type_size(tensor->type);
}

#endif
