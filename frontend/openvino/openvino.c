// Reads OpenVINO IR, versions 10 and 11: every layer becomes one or a few plain stages.
#include <string.h>
#include <strings.h>

#include "frontend/openvino/layers/layers.h"
#include "frontend/place.h"
#include "ir/recurrence.h"

enum { LISTING_BYTES = 6000 }; // of names in one message

const LayerType *const layer_families[] = {
    activation_layers,   arithmetic_layers, convolution_layers,   fourier_layers,
    gathering_layers,    matrix_layers,     normalization_layers, pooling_layers,
    quantization_layers, recurrent_layers,  reduction_layers,     resampling_layers,
    reshaping_layers,    sampling_layers,   scattering_layers,    slicing_layers,
    sorting_layers,      terminal_layers,   trigonometric_layers, NULL,
};

static const char *const shaped_by_data[] = {
    "NonZero",       "Unique",     "NonMaxSuppression", "MatrixNms",
    "MulticlassNms", "NMSRotated", "GenerateProposals", "SparseFillEmptyRows"};

static const LayerType *find_type(const Layer *layer) {
    for (const LayerType *const *family = layer_families; *family && layer->opset > 0; family++)
        for (const LayerType *type = *family; type->name; type++)
            if (strcasecmp(type->name, layer->type_name) == 0)
                return type;
    return NULL;
}

// Each type has an equal share of the message for its layers' names.
static void list_layers(Context *context, Text *text, const LayerList *layers, size_t share) {
    const Layer *first = layers->items[0];
    append(context, text, "%s %s (%s): \"%s\"", text->chars ? ";" : "", first->type_name,
           xml_attribute(first->element, "version"), first->name);
    size_t end = text->length + share;
    int listed = 1;
    for (; listed < layers->count && text->length < end; listed++)
        append(context, text, ", \"%s\"", layers->items[listed]->name);
    if (listed < layers->count)
        append(context, text, " and %d more", layers->count - listed);
    for (int i = 0; i < COUNT_OF(shaped_by_data); i++)
        if (strcasecmp(shaped_by_data[i], first->type_name) == 0)
            append(context, text, ", whose shape depends on data");
}

static void find_types(const Model *model) {
    Context *context = model->context;
    LIST(LayerList *) groups = {0};
    Map by_type = {0};
    int count = 0;
    EACH (layer, model->layers) {
        (*layer)->type = find_type(*layer);
        if ((*layer)->type)
            continue;
        LayerList *group = map_get(&by_type, (*layer)->type_name);
        if (!group) {
            group = NEW(context, LayerList);
            map_put(context, &by_type, (*layer)->type_name, group);
            PUSH(context, groups, group);
        }
        PUSH(context, *group, *layer);
        count++;
    }
    if (count == 0)
        return;
    Text text = {0};
    EACH (group, groups)
        list_layers(context, &text, *group, LISTING_BYTES / (size_t)groups.count);
    fail(context, FAULT_UNSUPPORTED, NULL, "the model has %d unsupported layer%s:%s", count,
         count == 1 ? "" : "s", text.chars);
}

static const Encoding *first_float_input(const Model *model) {
    EACH (parameter, model->parameters) {
        const Encoding *encoding =
            state_name(*parameter) ? NULL : encoding_attribute(*parameter, "element_type", NULL);
        if (encoding && is_float(encoding->type))
            return encoding;
    }
    return NULL;
}

static ElementType default_type(const Model *model) {
    const ReadOptions *options = model->options;
    if (options->has_type && !is_float(options->type))
        fail(model->context, FAULT_UNSUPPORTED, NULL, "a model's floats cannot become %s",
             type_name(options->type));
    return compute_type(
        held_type(model, model->float_input ? model->float_input : encoding_of(TYPE_F32)));
}

// A port without dimensions may be a scalar or have any rank, and -1 is any extent.
static void check_stated_shape(const Layer *layer, const Port *port, const Tensor *tensor) {
    Context *context = layer->context;
    Integers stated = {0};
    for (const XmlElement *dim = xml_child(port->element, "dim"); dim; dim = xml_next(dim))
        PUSH(context, stated,
             parse_integer(layer, "<dim>", dim->text.chars ? dim->text.chars : ""));
    bool agrees = stated.count == 0 || stated.count == tensor->rank;
    for (int axis = 0; agrees && axis < stated.count; axis++)
        agrees = stated.items[axis] == -1 || stated.items[axis] == tensor->shape[axis];
    if (!agrees)
        REJECT(layer, "its port %s states the dimensions %s, but the inferred ones are %s",
               xml_attribute(port->element, "id"), integers_text(context, stated),
               tensor_shape_text(context, tensor));
}

static void lower_layer(void *argument) {
    Layer *layer = argument;
    const LayerType *type = layer->type;
    int count = layer->inputs.count;
    if (count < type->least_inputs || count > type->most_inputs)
        REJECT(layer, "it has %d input%s, but takes at %s %d", count, count == 1 ? "" : "s",
               count < type->least_inputs ? "least" : "most",
               count < type->least_inputs ? type->least_inputs : type->most_inputs);

    layer->is_constant = layer->is_foldable = true;
    for (int i = 0; i < count; i++) {
        check_stated_shape(layer, layer->inputs.items[i], input(layer, i));
        layer->is_constant &= layer->inputs.items[i]->source->layer->is_constant;
        layer->is_foldable &= is_known(input(layer, i));
    }
    layer->encoding = count > 0 ? input_encoding(layer, 0) : encoding_of(TYPE_F32);
    layer->first_id = next_id(layer->context);
    (is_u64(layer->encoding) ? lower_u64 : type->lower)(layer);
    for (int i = 0; i < layer->published; i++)
        check_stated_shape(layer, layer->outputs.items[i], layer->outputs.items[i]->tensor);
}

Program *read_openvino(Context *context, Source source, const ReadOptions *options) {
    Model *model = model_read(context, source, options);
    find_types(model);
    name_ports(model);
    check_fixed_shapes(model);
    model->float_input = first_float_input(model);
    model->program = program_new(context, default_type(model));
    model->constants = constants_new(context);
    EACH (layer, model->layers) {
        const Fault *fault = attempt(context, lower_layer, *layer);
        if (fault)
            pass_on_at(context, fault, (*layer)->place);
    }
    order_recurrences(model->program);
    program_prune(model->program);
    load_constants(model);
    return model->program;
}
