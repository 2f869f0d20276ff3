// OpenVINO .mapping files, for looking names up without a model.
#include "frontend/openvino/mapping.h"

#include <string.h>

#include "api/errors.h"
#include "api/names.h"

struct texc_mapping {
    Context *context; // holds the handle too
    Mapping entries;
};

typedef struct {
    Context *context;
    const texc_mapping *whole;
    const char *text; // a path, or a name in `whole`
    texc_mapping *made;
} Request;

static void deliver(Request *request, Mapping entries) {
    request->made = NEW(request->context, texc_mapping);
    *request->made = (texc_mapping){request->context, entries};
}

static void load(void *argument) {
    Request *request = argument;
    require(request->context, request->text, "the path");
    deliver(request, read_mapping(request->context, read_file(request->context, request->text)));
}

static void find(void *argument) {
    Request *request = argument;
    Context *context = request->context;
    const char *name = request->text;
    require(context, request->whole, "the mapping");
    require(context, name, "the name");
    Mapping found = {0};
    NameList known = {0};
    EACH (entry, request->whole->entries) {
        const char *names[] = {entry->operation, entry->tensor, entry->layer};
        bool matches = false;
        for (int i = 0; i < COUNT_OF(names); i++) {
            matches |= strcmp(names[i], name) == 0;
            PUSH(context, known, names[i]);
        }
        if (matches)
            PUSH(context, found,
                 (MappingEntry){.operation = intern_string(context, entry->operation),
                                .tensor = intern_string(context, entry->tensor),
                                .layer = intern_string(context, entry->layer),
                                .port = intern_string(context, entry->port)});
    }
    if (found.count == 0)
        fail(context, FAULT_INPUT, NULL, "nothing in the mapping is called %s%s", name,
             suggest_names(context, known, name));
    deliver(request, found);
}

static texc_mapping *make(void (*work)(void *), Request request, texc_error **error) {
    request.context = new_context(error);
    if (request.context && try_to(request.context, work, &request, error))
        return request.made;
    context_free(request.context);
    return NULL;
}

texc_mapping *texc_mapping_load(const char *path, texc_error **error) {
    return make(load, (Request){.text = path}, error);
}

texc_mapping *texc_mapping_find(const texc_mapping *mapping, const char *name, texc_error **error) {
    return make(find, (Request){.whole = mapping, .text = name}, error);
}

void texc_mapping_free(texc_mapping *mapping) {
    if (mapping)
        context_free(mapping->context);
}

int texc_mapping_count(const texc_mapping *mapping) {
    return mapping ? mapping->entries.count : 0;
}

static MappingEntry entry_at(const texc_mapping *mapping, int entry) {
    bool exists = entry >= 0 && entry < texc_mapping_count(mapping);
    return exists ? mapping->entries.items[entry] : (MappingEntry){0};
}

const char *texc_mapping_operation(const texc_mapping *mapping, int entry) {
    return entry_at(mapping, entry).operation;
}

const char *texc_mapping_tensor(const texc_mapping *mapping, int entry) {
    return entry_at(mapping, entry).tensor;
}

const char *texc_mapping_layer(const texc_mapping *mapping, int entry) {
    return entry_at(mapping, entry).layer;
}

const char *texc_mapping_port(const texc_mapping *mapping, int entry) {
    return entry_at(mapping, entry).port;
}
