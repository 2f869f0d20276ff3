// Where values enter and leave a model: its inputs, outputs, constants and shapes.
#include <math.h>
#include <string.h>

#include "frontend/openvino/layers/layers.h"
#include "ir/arithmetic.h"

static bool answers_to(const Port *port, const char *name) {
    EACH (alias, port->aliases)
        if (strcmp(*alias, name) == 0)
            return true;
    return strcmp(port->name, name) == 0;
}

// "3", "?", "-1", "2..8", "2.." or "..8".
static Interval parse_dimension(const Layer *layer, const char *text) {
    const char *dots = strstr(text, "..");
    const char *low = dots ? format(layer->context, "%.*s", (int)(dots - text), text) : text;
    const char *high = dots ? dots + 2 : text;
    Interval any = {0, MAX_INDEX_VALUE};
    if (strcmp(text, "?") == 0 || strcmp(text, "-1") == 0)
        return any;
    return (Interval){dots && !*low ? any.min : parse_integer(layer, "a dimension", low),
                      dots && !*high ? any.max : parse_integer(layer, "a dimension", high)};
}

// A Parameter without a shape has that of its port.
static const char *declared_shape(const Layer *layer) {
    Text dims = {0};
    const XmlElement *dim = xml_child(layer->outputs.items[0]->element, "dim");
    for (; dim && dim->text.chars; dim = xml_next(dim))
        append(layer->context, &dims, "%s%s", dims.chars ? "," : "", dim->text.chars);
    return text_attribute(layer, state_name(layer) ? "variable_shape" : "shape", dims.chars);
}

static const FixedShape *fixed_shape(const Layer *layer) {
    const FixedShape *fixed = NULL;
    EACH (shape, layer->model->options->shapes)
        fixed = answers_to(layer->outputs.items[0], shape->input) ? shape : fixed;
    return fixed;
}

static bool has_any_rank(NameList dimensions) {
    return dimensions.count == 1 && strcmp(dimensions.items[0], "...") == 0;
}

static bool is_dynamic(const Layer *layer) {
    if (has_input(layer, 0))
        return false;
    NameList dimensions = split_list(layer->context, declared_shape(layer));
    if (has_any_rank(dimensions))
        return true;
    EACH (dimension, dimensions) {
        Interval range = parse_dimension(layer, *dimension);
        if (range.min != range.max)
            return true;
    }
    return false;
}

static void check_shapes_have_inputs(const Model *model) {
    EACH (fixed, model->options->shapes) {
        Text inputs = {0};
        bool is_input = false;
        EACH (parameter, model->parameters) {
            const Port *port = (*parameter)->outputs.items[0];
            is_input |= answers_to(port, fixed->input);
            append(model->context, &inputs, "%s\"%s\"", inputs.chars ? ", " : "", port->name);
        }
        if (!is_input)
            fail(model->context, FAULT_INPUT, NULL,
                 "a shape is given for \"%s\", which is not an input; the model has %s",
                 fixed->input, inputs.chars ? inputs.chars : "none");
    }
}

void check_fixed_shapes(const Model *model) {
    check_shapes_have_inputs(model);
    Text open = {0};
    EACH (parameter, model->parameters)
        if (!fixed_shape(*parameter) && is_dynamic(*parameter))
            append(model->context, &open, "%s\"%s\" [%s]", open.chars ? ", " : "",
                   (*parameter)->outputs.items[0]->name, declared_shape(*parameter));
    if (open.chars)
        fail(model->context, FAULT_INPUT, NULL, "each dynamic input needs a fixed shape: %s",
             open.chars);
}

static Integers parameter_shape(const Layer *layer) {
    Context *context = layer->context;
    const FixedShape *fixed = fixed_shape(layer);
    const char *declared = declared_shape(layer);
    NameList dimensions = split_list(context, declared);
    bool has_rank = !has_any_rank(dimensions);
    bool fits = fixed && (!has_rank || fixed->rank == dimensions.count);
    Integers shape = {0};
    for (int axis = 0; has_rank && axis < dimensions.count; axis++) {
        Interval range = parse_dimension(layer, dimensions.items[axis]);
        fits = fits && range.min <= fixed->shape[axis] && fixed->shape[axis] <= range.max;
        PUSH(context, shape, range.min);
    }
    if (!fixed)
        return shape;
    shape = LIST_OF(Integers, (int64_t *)fixed->shape, fixed->rank);
    if (!fits)
        REJECT(layer, "the shape %s does not fit the input \"%s\", whose shape is \"%s\"",
               integers_text(context, shape), layer->outputs.items[0]->name, declared);
    return shape;
}

// A ReadValue that states no type has that of its initial value, and by default its shape.
static void lower_parameter(Layer *layer) {
    Integers shape = has_input(layer, 0) && !fixed_shape(layer) ? shape_of(layer, input(layer, 0))
                                                                : parameter_shape(layer);
    if (!has_input(layer, 0))
        layer->encoding =
            encoding_attribute(layer, state_name(layer) ? "variable_type" : "element_type", NULL);
    if (layer->encoding != encoding_of(layer->encoding->type))
        warn(layer->context, layer->place, "the %s input is taken as %s%s", layer->encoding->name,
             type_name(layer->encoding->type),
             is_u64(layer->encoding) ? ", with the same bits" : "");
    Tensor *tensor =
        tensor_new(layer->context, layer->name, output_type(layer), shape.items, shape.count);
    layer->is_constant = false;
    program_add_input(layer->model->program, tensor);
    publish(layer, tensor);
}

// An output must be written by a stage, and be no other output.
static void lower_result(Layer *layer) {
    Tensor *tensor = input(layer, 0);
    ElementType type = output_type(layer);
    if (is_u64(layer->encoding))
        warn(layer->context, layer->place, "the u64 output is given as the i64 with the same bits");
    if (tensor->is_input || tensor->is_output) {
        const char *name = state_name(layer) ? next_state_name(layer) : layer->name;
        tensor = define_copy(layer, unique_name(layer->model, name), tensor, type);
    } else if (tensor->is_constant || tensor->type != type) {
        Tensor *source = tensor;
        tensor = define_copy(layer, source->name, source, type);
        tensor->aliases = source->aliases;
        source->aliases = (NameList){0};
        source->name =
            unique_name(layer->model, format(layer->context, "%s/elements", tensor->name));
    }
    program_add_output(layer->model->program, tensor);
    if (state_name(layer) && layer->outputs.count > 0)
        publish(layer, tensor);
}

// Two 4-bit elements share a byte, and the first has the low half.
static void lower_const(Layer *layer) {
    Context *context = layer->context;
    const Encoding *encoding = layer->encoding = encoding_attribute(layer, "element_type", NULL);
    Integers shape = integers_attribute(layer, "shape", NULL);
    int64_t offset = integer_attribute(layer, "offset", NULL);
    int64_t size = integer_attribute(layer, "size", NULL);
    int64_t count = tensor_new(context, layer->name, TYPE_U8, shape.items, shape.count)->size;
    Tensor *stored = constant_in_file(
        layer, encoding->stored,
        encoding->bits == 4 ? repeated(layer, ceil_div(count, 2), 1) : shape, offset, size);
    if (encoding->bits == 4 || stored->type != output_type(layer))
        stored->name = unique_name(layer->model, format(context, "%s/stored", layer->name));
    if (encoding->bits != 4) {
        publish(layer, stored);
        return;
    }
    IndexList at = subscripts_over(layer, shape);
    const Index *position = index_flatten(context, at, shape.items);
    const Index *byte = index_div(context, position, 2);
    const Index *shift = index_scale(context, index_mod(context, position, 2), 4);
    emit(layer, at,
         binary(layer, OP_SHR, load(layer, stored, AT(byte)), number_of_index(layer, shift)));
}

static void lower_shape_of(Layer *layer) {
    const Tensor *x = input(layer, 0);
    layer->encoding = encoding_attribute(layer, "output_type", "i64");
    layer->is_constant = true;
    void *extents = allocate(layer->context, (size_t)x->rank, sizeof(int64_t));
    for (int axis = 0; axis < x->rank; axis++)
        store_element(output_type(layer), extents, axis, (double)x->shape[axis]);
    publish(layer, constant_of(layer, output_type(layer), repeated(layer, x->rank, 1), extents));
}

static void lower_range(Layer *layer) {
    if (layer->opset >= 4)
        layer->encoding = encoding_attribute(layer, "output_type", NULL);
    double bounds[3];
    for (int i = 0; i < COUNT_OF(bounds); i++) {
        double bound = input_number(layer, i);
        if (!gives_floats(layer) && fabs(bound) >= 0x1p53)
            DECLINE(layer, "input %d is %g, but a range of integers must stay below 2^53", i,
                    bound);
        bounds[i] = gives_floats(layer) ? bound : trunc(bound);
    }
    double start = bounds[0], stop = bounds[1], step = bounds[2];
    if (step == 0)
        REJECT(layer, "its step is 0");
    int64_t count = max64(saturate(ceil((stop - start) / step)), 0);
    IndexList at = subscripts_over(layer, repeated(layer, count, 1));
    const Value *steps = with_number(layer, OP_MUL, number_of_index(layer, at.items[0]), step);
    emit(layer, at, with_number(layer, OP_ADD, steps, start));
}

// The inputs are the rows, the columns, the diagonal and the batch's shape.
static void lower_eye(Layer *layer) {
    Context *context = layer->context;
    layer->encoding = encoding_attribute(layer, "output_type", NULL);
    Integers shape = has_input(layer, 3) ? input_integers(layer, 3) : (Integers){0};
    for (int i = 0; i < 2; i++)
        PUSH(context, shape, saturate(input_number(layer, i)));
    IndexList at = subscripts_over(layer, shape);
    const Index *diagonal = index_sub(context, at.items[at.count - 1], at.items[at.count - 2]);
    emit(layer, at,
         binary(layer, OP_EQUAL, value_index(context, TYPE_I64, diagonal),
                load_broadcast(layer, input(layer, 2), at)));
}

const LayerType terminal_layers[] = {
    {"Parameter", 0, 0, .lower = lower_parameter},
    {"Result", 1, 1, .lower = lower_result},
    {"ReadValue", 0, 1, .lower = lower_parameter},
    {"Assign", 1, 1, .lower = lower_result},
    {"Const", 0, 0, .lower = lower_const},
    {"Constant", 0, 0, .lower = lower_const},
    {"ShapeOf", 1, 1, .lower = lower_shape_of},
    {"Range", 3, 3, .lower = lower_range},
    {"Eye", 3, 4, .lower = lower_eye},
    {0},
};
