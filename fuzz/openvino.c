#include <string.h>

#include "fuzz/harness.h"

// The weights follow the first NUL, so that axes, shapes and bounds are fuzzed too.
static void read_source(Context *context, Source source) {
    Source xml = {source.chars, strlen(source.chars)};
    size_t start = xml.size + (xml.size < source.size);
    ReadOptions options = {.path = scratch_file((Source){xml.chars + start, source.size - start})};
    check_program(read_openvino(context, decode_source(context, xml), &options));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    return fuzz_source(bytes, size, read_source);
}
