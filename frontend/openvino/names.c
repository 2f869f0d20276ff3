// Layers, tensors and the source framework each have names, and the three kinds may clash. A name
// goes to the first port that claims it: the model's inputs and outputs, then layers, then the
// rest.
#include <string.h>
#include <unistd.h>

#include "frontend/openvino/mapping.h"
#include "frontend/openvino/model.h"

// Each taken name maps to the count of its numbered variants.
static bool claim(Model *model, const char *name) {
    if (!*name || map_get(&model->names, name))
        return false;
    map_put(model->context, &model->names, name, NEW(model->context, int));
    return true;
}

const char *unique_name(Model *model, const char *name) {
    Context *context = model->context;
    const char *stem = intern_string(context, *name ? name : "unnamed"), *unique = stem;
    while (!claim(model, unique)) {
        int *variants = map_get(&model->names, stem);
        unique = intern_string(context, format(context, "%s_%d", stem, ++*variants + 1));
    }
    return unique;
}

static void offer(Port *port, const char *name) {
    Context *context = port->layer->context;
    name = intern_string(context, name);
    if (!claim(port->layer->model, name))
        return;
    if (port->name)
        PUSH(context, port->aliases, name);
    else
        port->name = name;
}

// Commas separate the names, unless they follow a backslash.
static void offer_each(Port *port, const char *names) {
    if (!names)
        return;
    char *name = allocate(port->layer->context, strlen(names) + 1, 1), *end = name;
    for (const char *at = names;; at++) {
        if (*at != ',' && *at != '\0') {
            at += at[0] == '\\' && at[1] == ',';
            *end++ = *at;
            continue;
        }
        *end = '\0';
        offer(port, name);
        end = name;
        if (*at == '\0')
            return;
    }
}

static void offer_tensor_names(Port *port) {
    offer_each(port, xml_attribute(port->element, "names"));
}

// A layer's first output has its name, and its others have "name.1" and so on.
static void offer_layer_names(Layer *layer) {
    for (int i = 0; i < layer->outputs.count; i++) {
        Port *port = layer->outputs.items[i];
        if (i == 0)
            offer(port, layer->name);
        if (layer->outputs.count > 1)
            offer(port, format(layer->context, "%s.%d", layer->name, i));
    }
}

static const char *mapping_key(Context *context, const char *layer, const char *port) {
    return intern_string(context, format(context, "%s:%s", layer, port));
}

static Map ports_by_mapping_key(const Model *model) {
    Map ports = {0};
    EACH (layer, model->layers)
        EACH (port, (*layer)->outputs) {
            const char *id = xml_attribute((*port)->element, "id");
            map_put(model->context, &ports, mapping_key(model->context, (*layer)->name, id), *port);
        }
    return ports;
}

typedef struct {
    Model *model;
    const char *path;
} MappingFile;

static void offer_framework_names(void *argument) {
    const MappingFile *file = argument;
    Context *context = file->model->context;
    Mapping mapping = read_mapping(context, read_file(context, file->path));
    Map ports = ports_by_mapping_key(file->model);
    bool is_used = false;
    EACH (entry, mapping) {
        Port *port = map_get(&ports, mapping_key(context, entry->layer, entry->port));
        if (!port)
            continue;
        is_used = true;
        port->label = port->label ? port->label : entry->label;
        offer(port, entry->label);
        offer(port, entry->tensor);
    }
    if (!is_used)
        warn(context, file->path, "none of its entries names a layer of this model");
}

// A model runs without its mapping, so a broken one that nobody asked for is only a warning.
static void apply_mapping(Model *model) {
    Context *context = model->context;
    const char *given = model->options->mapping_path;
    MappingFile file = {model, given ? given : model_sibling(model, ".mapping")};
    if (!given && (!file.path || access(file.path, F_OK) != 0))
        return;
    const Fault *fault = attempt(context, offer_framework_names, &file);
    if (!fault)
        return;
    const char *place = *fault->place ? format(context, "%s, %s", file.path, fault->place) : "";
    if (given || fault->kind == FAULT_MEMORY)
        fail(context, fault->kind, place, "%s", fault->message);
    warn(context, place, "%s; the mapping is ignored", fault->message);
}

void name_ports(Model *model) {
    EACH (parameter, model->parameters) {
        offer_layer_names(*parameter);
        offer_tensor_names((*parameter)->outputs.items[0]);
    }
    EACH (result, model->results) {
        Port *port = (*result)->inputs.items[0]->source;
        offer_each(port, xml_attribute((*result)->element, "output_names"));
        offer_tensor_names(port);
    }
    EACH (layer, model->layers)
        offer_layer_names(*layer);
    EACH (layer, model->layers)
        EACH (port, (*layer)->outputs) {
            offer_tensor_names(*port);
            if (!(*port)->name)
                (*port)->name = unique_name(model, (*layer)->name);
        }
    apply_mapping(model);
}
