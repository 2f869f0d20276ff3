// Layers that replace the elements that a second input picks, or combine updates with them.
// Each is a reduction over the picks, guarded by an equality, which the passes make one pass.
#include "frontend/openvino/layers/layers.h"

typedef enum { REPLACE, SUM, DIFFERENCE, PRODUCT, MINIMUM, MAXIMUM, MEAN } Combination;

// The update number `k` is `updates[update]`, and is for the element `at` where `conditions` hold.
typedef struct {
    IndexList at, conditions;
    const Index *k;
    Tensor *updates;
    IndexList update;
    int axis_of_k;
} Scatter;

static Combination combination_of(const Layer *layer) {
    return (Combination)choice_attribute(layer, "reduction", "none",
                                         "none, sum, sub, prod, min, max, mean");
}

static void add_equality(const Layer *layer, Scatter *scatter, const Index *position, int axis) {
    conditions_add_range(layer->context, &scatter->conditions,
                         index_sub(layer->context, position, scatter->at.items[axis]), 0, 1);
}

static const Value *over_picks(const Layer *layer, const Scatter *scatter, Op reducer,
                               const Value *term) {
    const Value *nothing = reducer_identity(layer->context, reducer, term->type);
    return reduce(layer, reducer, AT(scatter->k),
                  where_all(layer, scatter->conditions, term, nothing));
}

// Where picks repeat, the last update replaces the others.
static const Value *replaced(Layer *layer, const Scatter *scatter, const Value *old) {
    ElementType type = scatter->k->range.max <= INT32_MAX ? TYPE_I32 : TYPE_I64;
    const Value *last =
        over_picks(layer, scatter, OP_MAX, value_index(layer->context, type, scatter->k));
    VarList vars = value_free_vars(layer->context, last);
    sort_vars(vars);
    IndexList at = index_each_var(layer->context, vars);
    const Index *k = data_index(layer, load(layer, define(layer, "last", at, last), at));
    return load_or(layer, scatter->updates,
                   with_subscript(layer, scatter->update, scatter->axis_of_k, k), (IndexList){0},
                   old);
}

static const Value *combined(const Layer *layer, const Scatter *scatter, const Value *old) {
    Combination how = combination_of(layer);
    Op op = how == PRODUCT ? OP_MUL : how == MINIMUM ? OP_MIN : how == MAXIMUM ? OP_MAX : OP_ADD;
    const Value *total =
        over_picks(layer, scatter, op, load(layer, scatter->updates, scatter->update));
    const Value *count = over_picks(layer, scatter, OP_ADD, number(layer, 1));
    bool uses_old = flag_attribute(layer, "use_init_val", "true");
    if (uses_old)
        total = binary(layer, how == DIFFERENCE ? OP_SUB : op, old, total);
    if (how == MEAN) {
        const Value *terms = with_number(layer, OP_ADD, count, uses_old);
        total = is_u64(layer->encoding) ? u64_quotient(layer, total, terms)
                                        : binary(layer, OP_DIV, total, terms);
    }
    return uses_old ? total : choose(layer, count, total, old);
}

static void emit_scatter(Layer *layer, const Scatter *scatter) {
    const Value *old = load(layer, input(layer, 0), scatter->at);
    emit(layer, scatter->at,
         scatter->updates->size == 0        ? old
         : combination_of(layer) == REPLACE ? replaced(layer, scatter, old)
                                            : combined(layer, scatter, old));
}

// Each of `count` picks has a position on each axis from `first` to `end`, and a slice of updates.
static void scatter_slices(Layer *layer, int64_t count, int first, int end) {
    Context *context = layer->context;
    Tensor *x = input(layer, 0);
    Scatter scatter = {
        .at = subscripts_of(layer, x), .k = new_subscript(layer, "k", count), .axis_of_k = first};
    IndexList k = AT(scatter.k);
    scatter.update = joined(layer, joined(layer, LIST_OF(IndexList, scatter.at.items, first), k, 0),
                            scatter.at, end);
    Integers shape = {0};
    EACH (subscript, scatter.update)
        PUSH(context, shape, index_as_var(*subscript)->extent);
    scatter.updates = reshape(layer, input(layer, 2), shape);
    Tensor *picks = reshape(layer, input(layer, 1), SHAPE(count, end - first));
    IndexList positions = picked_positions(layer, picks, k, first);
    for (int axis = first; axis < end; axis++)
        add_equality(layer, &scatter, positions.items[axis - first], axis);
    emit_scatter(layer, &scatter);
}

static void lower_scatter(Layer *layer) {
    int axis = axis_input(layer, 3);
    scatter_slices(layer, input(layer, 1)->size, axis, axis + 1);
}

static void lower_scatter_elements(Layer *layer) {
    Tensor *x = input(layer, 0), *picks = input_of_rank(layer, 1, x->rank, x->rank);
    int axis = axis_input(layer, 3);
    input_of_shape(layer, 2, shape_of(layer, picks));
    Scatter scatter = {.at = subscripts_of(layer, x),
                       .k = new_subscript(layer, "k", picks->shape[axis]),
                       .updates = input(layer, 2),
                       .axis_of_k = axis};
    scatter.update = with_subscript(layer, scatter.at, axis, scatter.k);
    for (int other = 0; other < x->rank; other++)
        conditions_add_range(layer->context, &scatter.conditions, scatter.update.items[other], 0,
                             picks->shape[other]);
    add_equality(layer, &scatter,
                 picked_position(layer, load(layer, picks, scatter.update), x->shape[axis]), axis);
    emit_scatter(layer, &scatter);
}

// The flat positions of a multidimensional slice: every sum of one position from each Slice.
// The innermost comes first, and each one's step exceeds the span of those before it.
typedef LIST(Slice) Lattice;

// Empty if the picks are no lattice, or are not known.
static Lattice lattice_of(const Layer *layer, const Tensor *picks) {
    const double *numbers = picks->size > 0 ? fold_views(layer->model, picks) : NULL;
    if (!numbers)
        return (Lattice){0};
    for (int64_t i = 0; i < picks->size; i++)
        if (!(numbers[i] >= 0 && numbers[i] < (double)input(layer, 0)->shape[0]))
            return (Lattice){0};

    Lattice lattice = {0};
    PUSH(layer->context, lattice, ((Slice){(int64_t)numbers[0], 1, 1}));
    for (int64_t block = 1; block < picks->size;) {
        double step = numbers[block] - numbers[0];
        int64_t end = block;
        while (end < picks->size && numbers[end] == numbers[end - block] + step)
            end++;
        int64_t count = end / block;
        if (count < 2 || picks->size % (block * count) != 0 ||
            step < numbers[block - 1] - numbers[0] + 1)
            return (Lattice){0};
        PUSH(layer->context, lattice, ((Slice){0, (int64_t)step, count}));
        block *= count;
    }
    return lattice;
}

// How converters write PyTorch's y[..., a:b] = u. Each element computes the index of its update.
static void scatter_on_lattice(Layer *layer, Lattice lattice) {
    Context *context = layer->context;
    Tensor *x = input(layer, 0), *picks = input(layer, 1), *updates = input(layer, 2);
    IndexList at = subscripts_of(layer, x), conditions = {0};
    const Index *rest = index_offset(context, at.items[0], -lattice.items[0].start);
    const Index *pick = index_constant(context, 0);
    for (int i = lattice.count - 1; i >= 0; i--) {
        Slice slice = lattice.items[i];
        const Index *digit = index_div(context, rest, slice.step);
        conditions_add_range(context, &conditions, digit, 0, slice.count);
        pick = index_add_scaled(context, digit, pick, slice.count);
        rest = index_mod(context, rest, slice.step);
    }
    IndexList update =
        joined(layer, index_unflatten(context, pick, picks->shape, picks->rank - 1), at, 1);
    emit(layer, at, load_or(layer, updates, update, conditions, load(layer, x, at)));
}

static void lower_scatter_nd(Layer *layer) {
    const Tensor *picks = input(layer, 1);
    int end = end_of_picked_axes(layer, 0);
    input_of_shape(layer, 2, shape_of_slices(layer, end));
    bool is_assignment = end == 1 && combination_of(layer) == REPLACE && input(layer, 2)->size > 0;
    Lattice lattice = is_assignment ? lattice_of(layer, picks) : (Lattice){0};
    int64_t count = 1;
    for (int axis = 0; axis < picks->rank - 1; axis++)
        count *= picks->shape[axis];
    if (lattice.count > 0)
        scatter_on_lattice(layer, lattice);
    else
        scatter_slices(layer, count, 0, end);
}

const LayerType scattering_layers[] = {
    {"ScatterUpdate", 4, 4, .lower = lower_scatter},
    {"ScatterElementsUpdate", 4, 4, .lower = lower_scatter_elements},
    {"ScatterNDUpdate", 3, 3, .lower = lower_scatter_nd},
    {0},
};
