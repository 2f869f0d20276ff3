#include "fuzz/harness.h"

// The file does not state an element type, so its length picks one.
static void read_source(Context *context, Source source) {
    ReadOptions options = {.has_type = true, .type = source.size % 2 ? TYPE_I32 : TYPE_F32};
    check_program(read_json(context, decode_source(context, source), &options));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    return fuzz_source(bytes, size, read_source);
}
