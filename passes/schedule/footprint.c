// The shape in memory of what an access touches.
#include "passes/schedule/cost.h"

enum { CLUSTER_GAP_BYTES = 1024 };

// `count` elements, `step` apart.
typedef struct {
    double step, count;
} Progression;

// Returns how many axes the access runs along, shortest step first. A variable whose stride falls
// within the reach of the axis before it extends that axis, as h does r.
static int gather_axes(const Access *access, const int64_t *box, Progression *axes) {
    Progression *axis = axes;
    *axis = (Progression){1, 1};
    EACH (each, access->by_stride) {
        int v = *each;
        // Under a guard, a stride may pass any tensor, and its bytes would overflow.
        int64_t stride = min64(abs64(access->stride[v]), MAX_ELEMENTS);
        if (box[v] == 1)
            continue;
        if ((double)stride <= axis->step * axis->count && stride % (int64_t)axis->step == 0)
            axis->count += (double)(box[v] - 1) * (double)stride / axis->step;
        else
            *++axis = (Progression){(double)stride, (double)box[v]};
    }
    return (int)(axis - axes) + 1;
}

Footprint footprint_of(const Access *access, const int64_t *box) {
    Footprint footprint = {.elements = 1, .runs = 1, .run_length = 1, .clusters = 1};
    Progression axes[MAX_VARS + 1];
    const Progression *axis = axes, *end = axes + gather_axes(access, box, axes);
    for (; axis < end &&
           (axis->step - footprint.run_length) * access->element_bytes < CACHE_LINE_BYTES;
         axis++) {
        footprint.elements *= axis->count;
        footprint.run_length += axis->step * (axis->count - 1);
    }

    int64_t spacings = 0;
    for (; axis < end; axis++) {
        footprint.elements *= axis->count;
        footprint.runs *= axis->count;
        spacings |= (int64_t)axis->step;
        if (axis->step * access->element_bytes > CLUSTER_GAP_BYTES)
            footprint.clusters *= axis->count;
        if (axis->count > footprint.rows) {
            footprint.rows = axis->count;
            footprint.row_stride = (int64_t)axis->step;
        }
    }
    footprint.run_spacing = spacings & -spacings;
    return footprint;
}
