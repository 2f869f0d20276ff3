// Subscripts, values and stages.
#include "frontend/openvino/lower.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "ir/arithmetic.h"

const Index *new_subscript(const Layer *layer, const char *name, int64_t extent) {
    return index_var(layer->context, var_new(layer->context, name, extent, 0));
}

IndexList subscripts_over(const Layer *layer, Integers shape) {
    Context *context = layer->context;
    EACH (extent, shape)
        if (*extent < 0)
            REJECT(layer, "its result would have the shape %s", integers_text(context, shape));
    // This refuses one that is too large.
    tensor_new(context, "its result", TYPE_F32, shape.items, shape.count);

    const char *letters = shape.count == 4   ? "nchw"
                          : shape.count == 5 ? "ncdhw"
                                             : "ijlmabdeopuvwxyz";
    IndexList at = {0};
    for (int axis = 0; axis < shape.count; axis++)
        PUSH(context, at,
             new_subscript(layer, format(context, "%c", letters[axis % strlen(letters)]),
                           shape.items[axis]));
    return at;
}

IndexList subscripts_of(const Layer *layer, const Tensor *tensor) {
    return subscripts_over(layer, shape_of(layer, tensor));
}

IndexList subscripts_resized(const Layer *layer, const Tensor *tensor, int axis, int64_t extent) {
    Integers shape = shape_of(layer, tensor);
    shape.items[axis] = extent;
    return subscripts_over(layer, shape);
}

IndexList with_subscript(const Layer *layer, IndexList subscripts, int axis, const Index *index) {
    IndexList copy = {0};
    for (int i = 0; i < subscripts.count; i++)
        PUSH(layer->context, copy, i == axis ? index : subscripts.items[i]);
    return copy;
}

IndexList subscripts_broadcast(const Layer *layer, const Tensor *tensor, int rank, IndexList at) {
    IndexList subscripts = {0};
    for (int axis = 0; axis < rank; axis++) {
        const Index *index = rank <= at.count ? at.items[at.count - rank + axis] : NULL;
        bool fits = index && index_as_var(index)->extent == tensor->shape[axis];
        if (!index || (!fits && tensor->shape[axis] != 1))
            REJECT(layer, "\"%s\" has the shape %s, which does not broadcast to the result",
                   tensor->name, tensor_shape_text(layer->context, tensor));
        PUSH(layer->context, subscripts, fits ? index : index_constant(layer->context, 0));
    }
    return subscripts;
}

ElementType output_type(const Layer *layer) {
    return held_type(layer->model, layer->encoding);
}

bool gives_floats(const Layer *layer) {
    return is_float(layer->encoding->type);
}

static ElementType real_type(ElementType type) {
    return is_float(type) ? compute_type(type) : type_size(type) <= 2 ? TYPE_F32 : TYPE_F64;
}

// To a compute type.
static const Value *promoted(const Layer *layer, ElementType type, const Value *a) {
    if (a->op == OP_CONSTANT && compute_type(a->type) != type)
        return value_scalar(layer->context, type, convert(a->type, type, a->constant));
    return value_as(layer->context, type, a);
}

static const Value *number_in(const Layer *layer, ElementType type, double constant) {
    bool fits = constant == (double)(int32_t)fmax(fmin(constant, INT32_MAX), INT32_MIN);
    bool is_whole = constant == floor(constant) && fabs(constant) < 0x1p63;
    if (!is_float(type) && !fits)
        type = is_whole ? TYPE_I64 : real_type(type);
    return value_constant(layer->context, type, constant);
}

const Value *number(const Layer *layer, double constant) {
    return number_in(layer, output_type(layer), constant);
}

const Value *number_of_index(const Layer *layer, const Index *index) {
    return value_index(layer->context, output_type(layer), index);
}

const Value *finite_identity(const Layer *layer, Op reducer) {
    ElementType type = output_type(layer);
    if (is_float(type))
        return number(layer, (type == TYPE_F64 ? DBL_MAX : FLT_MAX) * (reducer == OP_MAX ? -1 : 1));
    Interval range = type_range(type);
    return value_scalar(layer->context, type,
                        (Scalar){.integer = reducer == OP_MAX ? range.min : range.max});
}

const Value *real(const Layer *layer, const Value *a) {
    return is_float(a->type) ? a : promoted(layer, real_type(output_type(layer)), a);
}

const Value *nearest(const Layer *layer, const Value *a) {
    return gives_floats(layer) || !is_float(a->type) ? a : unary(layer, OP_ROUND, a);
}

const Value *unary(const Layer *layer, Op op, const Value *a) {
    return value_unary(layer->context, op, op_info(op)->needs_float ? real(layer, a) : a);
}

const Value *binary(const Layer *layer, Op op, const Value *a, const Value *b) {
    a = op_info(op)->needs_float ? real(layer, a) : a;
    ElementType type = common_type(a->type, b->type);
    if (!op_suits(op, type))
        REJECT(layer, "its inputs must be integers");
    return value_binary(layer->context, op, promoted(layer, type, a), promoted(layer, type, b));
}

const Value *with_number(const Layer *layer, Op op, const Value *a, double b) {
    return binary(layer, op, a, number_in(layer, a->type, b));
}

const Value *clamp(const Layer *layer, const Value *x, double low, double high) {
    return with_number(layer, OP_MIN, with_number(layer, OP_MAX, x, low), high);
}

const Value *choose(const Layer *layer, const Value *test, const Value *a, const Value *b) {
    ElementType type = common_type(a->type, b->type);
    if (compute_type(test->type) != type)
        test = value_cast(layer->context, TYPE_BOOL, test);
    return value_select(layer->context, promoted(layer, type, test), promoted(layer, type, a),
                        promoted(layer, type, b));
}

const Value *where_all(const Layer *layer, IndexList conditions, const Value *a, const Value *b) {
    if (conditions.count == 0)
        return a;
    ElementType type = common_type(a->type, b->type);
    return value_guard(layer->context, conditions, promoted(layer, type, a),
                       promoted(layer, type, b));
}

const Value *where(const Layer *layer, const Index *condition, const Value *a, const Value *b) {
    if (condition->range.min >= 0 || condition->range.max < 0)
        return condition->range.min >= 0 ? a : b;
    return where_all(layer, AT(condition), a, b);
}

const Value *float_to_u64(const Layer *layer, const Value *a) {
    const Value *low = value_cast(layer->context, TYPE_I64, a);
    const Value *excess =
        value_cast(layer->context, TYPE_I64, with_number(layer, OP_SUB, a, 0x1p63));
    const Value *top_bit = value_scalar(layer->context, TYPE_I64, (Scalar){.integer = INT64_MIN});
    return choose(layer, binary(layer, OP_AT_MOST, number_in(layer, a->type, 0x1p63), a),
                  binary(layer, OP_BITOR, excess, top_bit), with_number(layer, OP_MAX, low, 0));
}

const Index *data_index(const Layer *layer, const Value *a) {
    return index_of_data(layer->context,
                         is_float(a->type) ? value_cast(layer->context, TYPE_I32, a) : a,
                         (Interval){-MAX_DATA_INDEX, MAX_DATA_INDEX});
}

static VarList vars_of(const Layer *layer, IndexList subscripts) {
    VarList vars = {0};
    EACH (subscript, subscripts)
        PUSH(layer->context, vars, index_as_var(*subscript));
    return vars;
}

const Value *reduce(const Layer *layer, Op reducer, IndexList over, const Value *value) {
    return value_reduce(layer->context, reducer, vars_of(layer, over), value);
}

const Value *load(const Layer *layer, Tensor *tensor, IndexList subscripts) {
    if (tensor->size == 1 && is_known(tensor))
        return value_scalar(layer->context, tensor->type,
                            scalar_at(tensor->type, known_data(layer->model, tensor), 0));
    return value_load(layer->context, tensor, subscripts);
}

const Value *load_along(const Layer *layer, Tensor *tensor, IndexList at, int axis,
                        const Index *index) {
    return load(layer, tensor, with_subscript(layer, at, axis, index));
}

const Value *load_broadcast(const Layer *layer, Tensor *tensor, IndexList at) {
    return load(layer, tensor, subscripts_broadcast(layer, tensor, tensor->rank, at));
}

const Value *load_or(const Layer *layer, Tensor *tensor, IndexList subscripts, IndexList conditions,
                     const Value *fill) {
    for (int axis = 0; axis < tensor->rank; axis++)
        conditions_add_range(layer->context, &conditions, subscripts.items[axis], 0,
                             tensor->shape[axis]);
    return where_all(layer, conditions, load(layer, tensor, subscripts), fill);
}

static Tensor *define_stage(const Layer *layer, IndexList at, const Value *value, bool may_fold) {
    VarList vars = vars_of(layer, at);
    Tensor *tensor = may_fold ? fold_stage(layer, vars, value) : NULL;
    if (!tensor)
        tensor = program_define(layer->model->program, layer->name, vars, value);
    tensor->place = layer->place;
    return tensor;
}

static Tensor *named_for(Layer *layer, const char *role, Tensor *tensor) {
    tensor->name = unique_name(layer->model, format(layer->context, "%s/%s", layer->name, role));
    tensor->place = layer->place;
    return tensor;
}

Tensor *define(Layer *layer, const char *role, IndexList at, const Value *value) {
    return named_for(layer, role, define_stage(layer, at, value, layer->is_foldable));
}

Tensor *declare_stage(Layer *layer, const char *role, ElementType type, Integers shape) {
    return named_for(layer, role, tensor_new(layer->context, role, type, shape.items, shape.count));
}

void define_declared(Layer *layer, Tensor *tensor, IndexList at, const Value *value) {
    program_define_declared(layer->model->program, tensor, vars_of(layer, at), value);
}

Tensor *define_copy(const Layer *layer, const char *name, Tensor *tensor, ElementType type) {
    IndexList at = subscripts_of(layer, tensor);
    const Value *element = value_cast(layer->context, type, load(layer, tensor, at));
    Tensor *copy = define_stage(layer, at, element, false);
    copy->name = name;
    return copy;
}

// Wraps an integer to a type that the IR lacks.
static const Value *wrapped(const Layer *layer, const Value *a) {
    const Encoding *encoding = layer->encoding;
    double count = ldexp(1, encoding->bits), half = encoding->name[0] == 'i' ? count / 2 : 0;
    if (is_float(a->type))
        a = clamp(layer, value_cast(layer->context, TYPE_I64, a), -half, count - half - 1);
    if (interval_contains((Interval){(int64_t)-half, (int64_t)(count - half - 1)}, a->range))
        return a;
    a = with_number(layer, OP_BITAND, a, count - 1);
    return half > 0 ? with_number(layer, OP_SUB, with_number(layer, OP_BITXOR, a, half), half) : a;
}

// As in OpenVINO, arithmetic on weights, which decompresses them, does not round to 16 bits.
static const Value *as_output(const Layer *layer, const Value *a) {
    ElementType type = output_type(layer);
    if (layer->is_constant && !layer->is_foldable && is_float(type) &&
        a->type == compute_type(type))
        return a;
    if (layer->encoding->bits < 8 * type_size(layer->encoding->type))
        a = wrapped(layer, a);
    if (is_u64(layer->encoding) && is_float(a->type))
        a = float_to_u64(layer, a);
    return value_cast(layer->context, type, a);
}

static void give_to_port(Layer *layer, Tensor *tensor) {
    if (layer->published == layer->outputs.count)
        REJECT(layer, "it has too few output ports");
    Port *port = layer->outputs.items[layer->published++];
    tensor->name = port->name;
    tensor->aliases = port->aliases;
    tensor->label = port->label;
    tensor->place = layer->place;
    port->tensor = tensor;
    port->encoding = layer->encoding;
}

void emit(Layer *layer, IndexList at, const Value *value) {
    give_to_port(layer, define_stage(layer, at, as_output(layer, value), layer->is_foldable));
}

void publish(Layer *layer, Tensor *tensor) {
    bool is_own = tensor->id >= layer->first_id;
    if (tensor->type == output_type(layer) && (is_own || tensor->is_constant)) {
        give_to_port(layer, is_own ? tensor : constant_alias(layer, tensor));
        return;
    }
    IndexList at = subscripts_of(layer, tensor);
    emit(layer, at, load(layer, tensor, at));
}
