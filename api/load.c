// Programs from files and from memory.
#include <string.h>

#include "api/errors.h"
#include "api/program.h"

typedef struct {
    const texc_options *options;
    const char *path;
    const void *bytes;
    size_t size;
} Origin;

static Program *load(Context *context, void *argument) {
    const Origin *origin = argument;
    ReadOptions options = read_options(context, checked_options(context, origin->options));
    require(context, origin->path, "the path");
    options.path = intern_string(context, origin->path);
    return read_program(context, read_file(context, options.path), &options);
}

static Program *parse(Context *context, void *argument) {
    const Origin *origin = argument;
    ReadOptions options = read_options(context, checked_options(context, origin->options));
    if (origin->size > (size_t)MAX_FILE_BYTES)
        fail(context, FAULT_LIMIT, NULL, "the source is larger than the limit of %d MiB",
             (int)(MAX_FILE_BYTES >> 20));
    char *terminated = allocate(context, origin->size + 1, 1);
    if (origin->size > 0) {
        require(context, origin->bytes, "the source");
        memcpy(terminated, origin->bytes, origin->size);
    }
    return read_program(context, (Source){terminated, origin->size}, &options);
}

texc_program *texc_program_load(const char *path, const texc_options *options, texc_error **error) {
    return program_from(load, &(Origin){.options = options, .path = path}, error);
}

texc_program *texc_program_parse(const void *source, size_t size, const texc_options *options,
                                 texc_error **error) {
    return program_from(parse, &(Origin){.options = options, .bytes = source, .size = size}, error);
}
