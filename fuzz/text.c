#include "fuzz/harness.h"

static void read_source(Context *context, Source source) {
    check_round_trips(read_text(context, source, &(ReadOptions){0}));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    return fuzz_source(bytes, size, read_source);
}
