// Recognises a convolution. Each of its windows is one axis of each operand, with subscripts in a
// linear relation, which holds however the variables were split, shifted or reversed.
#include "bench/rivals/contraction.h"

// The axes whose subscripts use some set of variables, which no other axis uses.
typedef struct {
    OperandAxis axes[OPERANDS];
    unsigned vars;
} AxisGroup;

// Grows a set of variables until it is closed. False if it takes in two axes of one operand.
static bool gather(const Contraction *contraction, unsigned vars, AxisGroup *group) {
    *group = (AxisGroup){.vars = vars};
    for (int i = 0; i < OPERANDS; i++) {
        const DenseOperand *operand = &contraction->operands[i];
        int found = 0;
        group->axes[i].extent = 1;
        for (const OperandAxis *axis = operand->axes; axis < operand->axes + operand->rank; axis++)
            if (vars_of(&axis->subscript) & vars) {
                group->axes[i] = *axis;
                group->vars |= vars_of(&axis->subscript);
                found++;
            }
        if (found > 1)
            return false;
    }
    return group->vars == vars || gather(contraction, group->vars, group);
}

// Solves fine = stride * coarse + dilation * offset - padding.
static bool solve(const Linear *fine, const Linear *coarse, const Linear *offset,
                  SpatialAxis *window) {
    const int64_t *f = fine->coefficients, *c = coarse->coefficients, *t = offset->coefficients;
    window->stride = window->dilation = 1;
    for (int v = 0; v < MAX_VARS; v++)
        if (c[v] && !t[v])
            window->stride = f[v] / c[v];
    for (int v = 0; v < MAX_VARS; v++)
        if (t[v])
            window->dilation = (f[v] - (window->stride * c[v])) / t[v];
    for (int v = 0; v < MAX_VARS; v++)
        if (f[v] != (window->stride * c[v]) + (window->dilation * t[v]))
            return false;
    window->padding = (window->stride * coarse->constant) + (window->dilation * offset->constant) -
                      fine->constant;
    return window->stride > 0 && window->dilation > 0 && window->padding >= 0;
}

static int64_t value_at(const Linear *linear, const int64_t *point) {
    int64_t value = linear->constant;
    for (int var = 0; var < MAX_VARS; var++)
        value += linear->coefficients[var] * point[var];
    return value;
}

// Counts the values of the variables in `left` at which the bounds on those in `all` hold.
static int64_t count_points(const Contraction *contraction, unsigned all, unsigned left,
                            int64_t *point) {
    if (!left) {
        for (const Linear *bound = contraction->bounds;
             bound < contraction->bounds + contraction->bound_count; bound++)
            if ((vars_of(bound) & all) && ((vars_of(bound) & ~all) || value_at(bound, point) < 0))
                return 0;
        return 1;
    }
    int var = __builtin_ctz(left);
    int64_t count = 0;
    for (point[var] = 0; point[var] < texc_var_extent(contraction->vars[var]); point[var]++)
        count += count_points(contraction, all, left & (left - 1), point);
    return count;
}

static int64_t count_window_terms(const SpatialAxis *window, int fine, int coarse) {
    int64_t count = 0;
    for (int64_t at = 0; at < window->extents[coarse]; at++)
        for (int64_t offset = 0; offset < window->extents[RIGHT]; offset++) {
            int64_t reached = (window->stride * at) + (window->dilation * offset) - window->padding;
            count += reached >= 0 && reached < window->extents[fine];
        }
    return count;
}

// The program's terms all lie in the window, so it covers the window if it has as many as that.
static bool read_window(const Contraction *contraction, const AxisGroup *group, bool is_transposed,
                        SpatialAxis *window) {
    const OperandAxis *axes = group->axes;
    int fine = is_transposed ? OUT : LEFT, coarse = is_transposed ? LEFT : OUT;
    for (int i = 0; i < OPERANDS; i++) {
        window->extents[i] = axes[i].extent;
        window->strides[i] = axes[i].stride;
    }
    int64_t point[MAX_VARS] = {0};
    return axes[LEFT].stride && axes[OUT].stride &&
           solve(&axes[fine].subscript, &axes[coarse].subscript, &axes[RIGHT].subscript, window) &&
           count_points(contraction, group->vars, group->vars, point) ==
               count_window_terms(window, fine, coarse);
}

// Any axis that one factor shares with the output passes for such a window.
static bool is_pointwise(const SpatialAxis *window) {
    return window->extents[RIGHT] == 1 && window->stride == 1 && window->padding == 0;
}

static bool is_batch_of_images(const SpatialAxis *window, int axis) {
    return axis == 0 && is_pointwise(window);
}

// Gives the variables of the windows.
static unsigned find_windows(const Contraction *contraction, ConvLoops *convolution) {
    const DenseOperand *image = &contraction->operands[LEFT];
    unsigned taken = 0;
    for (int axis = 0; axis < image->rank && convolution->window_count < MAX_WINDOWS; axis++) {
        AxisGroup group;
        SpatialAxis window;
        if (gather(contraction, vars_of(&image->axes[axis].subscript), &group) &&
            read_window(contraction, &group, convolution->is_transposed, &window) &&
            !is_batch_of_images(&window, axis)) {
            convolution->windows[convolution->window_count++] = window;
            taken |= group.vars;
        }
    }
    return taken;
}

static bool is_convolution(const Contraction *contraction, ConvLoops *convolution) {
    unsigned taken = find_windows(contraction, convolution);
    for (int i = 0; i < contraction->bound_count; i++)
        if (vars_of(&contraction->bounds[i]) & ~taken)
            return false;
    const Matmul *across = &convolution->across;
    if (!taken || !find_loops(contraction, taken, &convolution->across) ||
        (across->batch.extent > 1 &&
         !(across->batch.strides[LEFT] && across->batch.strides[RIGHT])))
        return false;
    int64_t written = across->batch.extent * across->rows.extent * across->columns.extent;
    for (int i = 0; i < convolution->window_count; i++)
        written *= convolution->windows[i].extents[OUT];
    return written == contraction->operands[OUT].elements;
}

static int64_t image_area(const ConvLoops *convolution, bool counts_pointwise) {
    int64_t area = 1;
    for (int i = 0; i < convolution->window_count; i++)
        if (counts_pointwise || !is_pointwise(&convolution->windows[i]))
            area *= convolution->windows[i].extents[LEFT];
    return area;
}

// Either factor may fit the role of the image, and a library is slow with the filters in it.
static bool is_likelier(const ConvLoops *a, const ConvLoops *b) {
    if (a->across.is_right_constant != b->across.is_right_constant)
        return a->across.is_right_constant;
    bool are_products = image_area(a, false) == 1 && image_area(b, false) == 1;
    return image_area(a, are_products) > image_area(b, are_products);
}

bool find_convolution(const Contraction *contraction, ConvLoops *convolution) {
    Contraction either = *contraction;
    bool is_found = false;
    for (int reading = 0; reading < 4; reading++, swap_factors(&either)) {
        ConvLoops candidate = {.is_transposed = reading >= 2};
        if (is_convolution(&either, &candidate) &&
            (!is_found || is_likelier(&candidate, convolution))) {
            *convolution = candidate;
            is_found = true;
        }
    }
    return is_found;
}
