#include "fuzz/harness.h"

// Text is what is left when no other format is recognised, so this tries that choice too.
static void read_source(Context *context, Source source) {
    check_program(read_program(context, source, &(ReadOptions){0}));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    return fuzz_source(bytes, size, read_source);
}
