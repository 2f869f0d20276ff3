// Contractions, banded products, stencils, transposes and row reductions.
#include <math.h>

#include "tests/properties/layout.h"

static VarList draw_axes(Draw *draw, int rank) {
    static const int64_t longest[] = {0, 3000, 135, 34, 17, 9, 6};
    bool is_thin = draw_chance(draw, 20); // with one very long axis
    int64_t long_axis = draw_chance(draw, 70) ? rank - 1 : 0;
    VarList vars = {0};
    for (int axis = 0; axis < rank; axis++) {
        int64_t extent = is_thin && axis == long_axis
                             ? draw_between(draw, 200, draw->is_large ? 600000 : 20000)
                             : draw_extent(draw, is_thin ? 5 : longest[rank]);
        PUSH(draw->context, vars, draw_var(draw, extent));
    }
    return vars;
}

static const Value *input_at(Draw *draw, VarList vars) {
    PermutedArray input = array_input(draw, vars);
    return array_at_vars(draw, &input, vars);
}

// Each of `vars` goes to `chosen` with the given chance, or else to `rest`.
static void partition(Draw *draw, VarList vars, int percent, VarList *chosen, VarList *rest) {
    EACH (var, vars) {
        VarList *side = draw_chance(draw, percent) ? chosen : rest;
        PUSH(draw->context, *side, *var);
    }
}

// Multiplies along the last axis, by a matrix or by a batch of them.
static PermutedArray multiply(Draw *draw, const PermutedArray *left) {
    Context *context = draw->context;
    VarList vars = array_vars(draw, left);
    const Value *a =
        draw_scaled(draw, draw_function_of(draw, array_at_vars(draw, left, vars)), vars);
    const Var *k = vars.items[vars.count - 1], *j = draw_var(draw, draw_extent(draw, 100));
    bool is_batched = vars.count > 2 && draw_chance(draw, 70);
    const Value *b = input_at(draw, is_batched ? VARS(vars.items[0], k, j) : VARS(k, j));
    b = draw_scaled(draw, draw_function_of(draw, b), VARS(k, j));
    vars.items[vars.count - 1] = j;
    return array_finish(
        draw, vars, value_reduce(context, OP_ADD, VARS(k), value_binary(context, OP_MUL, a, b)));
}

// A few products along the last axis, with their operands' subscripts written out.
static const Value *unrolled_term(Draw *draw, ValueList left, const PermutedArray *right,
                                  VarList vars) {
    Context *context = draw->context;
    bool is_regular = draw_chance(draw, 40);
    const Value *term = NULL;
    for (int t = 0; t < left.count; t++) {
        IndexList subscripts = index_each_var(context, vars);
        PUSH(context, subscripts,
             index_constant(context, is_regular ? t : draw_between(draw, 0, left.count - 1)));
        const Value *product =
            value_binary(context, OP_MUL, left.items[t], array_at(draw, right, subscripts));
        Op op = !is_regular && draw_chance(draw, 40) ? OP_SUB : OP_ADD;
        term = term ? value_binary(context, op, term, product) : product;
    }
    return term;
}

// A filter with its taps written out, or a choice between two, as a complex product is.
static PermutedArray multiply_unrolled(Draw *draw, const PermutedArray *source) {
    Context *context = draw->context;
    VarList vars = array_vars(draw, source);
    const Var *k = vars.items[vars.count - 1], *j = draw_var(draw, draw_between(draw, 12, 60));
    int64_t taps = draw_between(draw, 2, 4), first = draw_between(draw, -1, 0);
    ValueList left = {0};
    for (int64_t t = 0; t < taps; t++) {
        IndexList subscripts = index_each_var(context, vars);
        subscripts.items[0] = index_offset(context, subscripts.items[0], first + t);
        PUSH(context, left, array_at(draw, source, subscripts));
    }
    PermutedArray right = array_input(draw, VARS(k, j, draw_var(draw, taps)));
    const Value *term = unrolled_term(draw, left, &right, VARS(k, j));
    vars.items[vars.count - 1] = j;
    if (vars.count < 4 && draw_chance(draw, 50)) {
        PUSH(context, vars, draw_var(draw, draw_between(draw, 2, 3)));
        const Index *is_first =
            condition_below(context, index_var(context, vars.items[vars.count - 1]), 1);
        term = value_guard(context, LIST_OF(IndexList, &is_first, 1), term,
                           unrolled_term(draw, left, &right, VARS(k, j)));
    }
    return array_finish(draw, vars, value_reduce(context, OP_ADD, VARS(k), term));
}

// Any subsets of the axes, in each of two or three factors and in the result.
static PermutedArray contract(Draw *draw, const PermutedArray *first) {
    Context *context = draw->context;
    VarList vars = array_vars(draw, first), kept = {0}, summed = {0};
    const Value *product = array_at_vars(draw, first, vars);
    for (int factors = draw_chance(draw, 35) ? 3 : 2; factors > 1; factors--) {
        VarList own = {0}, unused = {0};
        partition(draw, vars, 50, &own, &unused);
        while (vars.count < 6 && draw_chance(draw, 55)) {
            PUSH(context, vars, draw_var(draw, draw_extent(draw, 18)));
            PUSH(context, own, vars.items[vars.count - 1]);
        }
        product =
            value_binary(context, OP_MUL, product, draw_function_of(draw, input_at(draw, own)));
        product = draw_scaled(draw, product, vars);
    }
    partition(draw, vars, 55, &kept, &summed);
    return array_finish(draw, kept, value_reduce(context, OP_ADD, summed, product));
}

// Rows against their neighbours in another matrix, or weights over such neighbours.
static PermutedArray multiply_band(Draw *draw, const PermutedArray *rows) {
    Context *context = draw->context;
    if (rows->rank < 2)
        return multiply(draw, rows);
    VarList vars = array_vars(draw, rows);
    int last = vars.count - 1;
    bool gives_band = draw_chance(draw, 50);
    const Var *summed = vars.items[last], *made = draw_var(draw, draw_extent(draw, 34));
    const Var *offset = gives_band ? made : summed;
    const Value *a = array_at_vars(draw, rows, vars);

    vars.items[last] = gives_band ? summed : made;
    PermutedArray others = array_input(draw, vars);
    IndexList subscripts = index_each_var(context, vars);
    const Index *shift = index_offset(context, index_var(context, offset), -offset->extent / 2);
    subscripts.items[last - 1] =
        index_add_scaled(context, subscripts.items[last - 1], shift, draw_between(draw, 1, 3));
    const Value *product = value_binary(
        context, OP_MUL, a, draw_function_of(draw, array_at(draw, &others, subscripts)));
    product = draw_scaled(draw, product, vars);
    vars.items[last] = made;
    return array_finish(draw, vars, value_reduce(context, OP_ADD, VARS(summed), product));
}

static PermutedArray apply_stencil(Draw *draw, const PermutedArray *grid) {
    Context *context = draw->context;
    int64_t margin = draw_between(draw, 0, 1);
    PermutedArray interior = *grid;
    for (int axis = 0; axis < grid->rank; axis++)
        interior.shape[axis] = max64(grid->shape[axis] - 2 * margin, 1);
    VarList vars = array_vars(draw, &interior);
    const Value *sum = NULL;
    int64_t most = draw_chance(draw, 15) ? 300 : 7; // so long that it is computed in parts
    for (int64_t points = draw_between(draw, 2, most); points > 0; points--) {
        IndexList subscripts = index_each_var(context, vars);
        EACH (subscript, subscripts)
            *subscript = index_offset(context, *subscript, margin + draw_between(draw, -1, 1));
        const Value *term = array_at(draw, grid, subscripts);
        if (draw_chance(draw, 40))
            term = value_binary(context, OP_MUL, number_in(draw, (double)draw_between(draw, -4, 4)),
                                term);
        sum =
            sum ? value_binary(context, draw_chance(draw, 20) ? OP_SUB : OP_ADD, sum, term) : term;
    }
    return array_define(draw, vars, sum);
}

// A window along the last two axes, with no weights or with some for each axis.
static PermutedArray filter_separably(Draw *draw, const PermutedArray *grid) {
    static const Op reducers[] = {OP_ADD, OP_ADD, OP_ADD, OP_MAX, OP_MIN};
    Context *context = draw->context;
    if (grid->rank < 2)
        return apply_stencil(draw, grid);
    bool is_padded = draw_chance(draw, 40);
    int64_t width = draw_chance(draw, 40) ? draw_between(draw, 2, 4) : draw_between(draw, 7, 9);
    PermutedArray result = *grid;
    for (int axis = grid->rank - 2; axis < grid->rank && !is_padded; axis++)
        result.shape[axis] = max64(grid->shape[axis] - width + 1, 1);
    VarList vars = array_vars(draw, &result), taps = {0};
    IndexList subscripts = index_each_var(context, vars);
    for (int axis = grid->rank - 2; axis < grid->rank; axis++) {
        PUSH(context, taps, draw_var(draw, width));
        const Index *tap = index_var(context, taps.items[taps.count - 1]);
        subscripts.items[axis] = index_add(context, subscripts.items[axis],
                                           index_offset(context, tap, is_padded ? -width / 2 : 0));
    }
    const Value *term = array_at(draw, grid, subscripts);
    Op reducer = DRAW_FROM(draw, reducers);
    if (reducer == OP_ADD && draw_chance(draw, 60))
        EACH (tap, taps)
            term = value_binary(context, OP_MUL, input_at(draw, VARS(*tap)), term);
    return array_finish(draw, vars, value_reduce(context, reducer, taps, term));
}

static PermutedArray transpose(Draw *draw, const PermutedArray *source) {
    VarList vars = array_vars(draw, source), moved = {0};
    int order[MAX_RANK];
    draw_permutation(draw, order, vars.count);
    for (int axis = 0; axis < vars.count; axis++)
        PUSH(draw->context, moved, vars.items[order[axis]]);
    return array_finish(draw, moved, array_at_vars(draw, source, vars));
}

static PermutedArray reduce_axes(Draw *draw, const PermutedArray *source) {
    static const Op reducers[] = {OP_ADD, OP_ADD, OP_MAX, OP_MIN};
    VarList vars = array_vars(draw, source), kept = {0}, reduced = {0};
    partition(draw, vars, draw->is_large ? 25 : 50, &kept, &reduced);
    const Value *element = array_at_vars(draw, source, vars);
    return array_finish(draw, kept,
                        value_reduce(draw->context, DRAW_FROM(draw, reducers), reduced, element));
}

// source `op` the reduction of its row
static const Value *against_row(Draw *draw, const PermutedArray *source, Op op, Op reducer,
                                VarList *vars) {
    Context *context = draw->context;
    int last = source->rank - 1;
    VarList inner = array_vars(draw, source);
    const Value *total =
        value_reduce(context, reducer, VARS(inner.items[last]), array_at_vars(draw, source, inner));
    if (draw_chance(draw, 70)) {
        PermutedArray totals = array_define(draw, LIST_OF(VarList, inner.items, last), total);
        *vars = array_vars(draw, source);
        total = array_at_vars(draw, &totals, *vars);
    } else {
        *vars = inner;
        vars->items[last] = draw_var(draw, source->shape[last]);
    }
    return value_binary(context, op, array_at_vars(draw, source, *vars), total);
}

// A softmax, or the same pattern of reads in exact arithmetic.
static PermutedArray normalise(Draw *draw, const PermutedArray *source, bool is_softmax) {
    VarList vars;
    const Value *value = against_row(draw, source, OP_SUB, OP_MAX, &vars);
    PermutedArray shifted =
        array_define(draw, vars, value_unary(draw->context, is_softmax ? OP_EXP : OP_ABS, value));
    // In a product the maximum does not cancel, and so has an adjoint.
    Op scaling = draw->is_f64 && draw_chance(draw, 30) ? OP_MUL : OP_DIV;
    value = against_row(draw, &shifted, is_softmax ? scaling : OP_SUB, OP_ADD, &vars);
    return array_define(draw, vars, value);
}

static PermutedArray normalise_rows(Draw *draw, const PermutedArray *source) {
    return normalise(draw, source, is_float(draw->program->type) && draw_chance(draw, 60));
}

// A triangle or a band, outside which is 0 or, before a softmax, -inf.
static PermutedArray apply_mask(Draw *draw, const PermutedArray *source) {
    Context *context = draw->context;
    if (source->rank < 2)
        return multiply(draw, source);
    VarList vars = array_vars(draw, source);
    const Var *row = vars.items[vars.count - 2], *column = vars.items[vars.count - 1];
    const Index *lead = index_sub(context, index_var(context, row), index_var(context, column));
    IndexList conditions = {0};
    PUSH(context, conditions, index_offset(context, lead, draw_between(draw, 0, 2)));
    if (draw_chance(draw, 50))
        PUSH(context, conditions,
             condition_below(context, lead,
                             max64(row->extent - column->extent, 0) + draw_between(draw, 1, 20)));
    bool is_softmax = is_float(draw->program->type) && draw_chance(draw, 50);
    PermutedArray masked =
        array_define(draw, vars,
                     value_guard(context, conditions, array_at_vars(draw, source, vars),
                                 number_in(draw, is_softmax ? -INFINITY : 0)));
    draw->tensors.count -= is_softmax; // no other formula is ready for its infinities
    return is_softmax ? normalise(draw, &masked, true) : masked;
}

void draw_pipeline(Draw *draw) {
    static PermutedArray (*const steps[])(Draw *, const PermutedArray *) = {
        multiply,      multiply,       multiply_band, transpose,  reduce_axes,     apply_stencil,
        apply_stencil, normalise_rows, apply_mask,    apply_mask, filter_separably};
    PermutedArray array = array_input(draw, draw_axes(draw, (int)draw_between(draw, 2, 3)));
    for (int64_t left = draw_between(draw, 2, 5); left > 0 && array.rank > 0; left--)
        array = DRAW_FROM(draw, steps)(draw, &array);
}

void draw_algebra(Draw *draw) {
    static PermutedArray (*const steps[])(Draw *, const PermutedArray *) = {
        multiply,       multiply,          multiply,          contract,         contract,
        multiply_band,  transpose,         reduce_axes,       reduce_axes,      apply_stencil,
        normalise_rows, multiply_unrolled, multiply_unrolled, filter_separably, filter_separably};
    static const int ranks[] = {1, 2, 2, 2, 2, 3, 3, 4};
    PermutedArray array = array_input(draw, draw_axes(draw, DRAW_FROM(draw, ranks)));
    do
        array = DRAW_FROM(draw, steps)(draw, &array);
    while (array.rank > 0 && draw_chance(draw, 40));
}
