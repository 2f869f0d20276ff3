#include "fuzz/harness.h"

// The model's weights are in the .bin file beside MODEL_PATH.
static void read_source(Context *context, Source source) {
    check_round_trips(read_openvino(context, source, &(ReadOptions){.path = MODEL_PATH}));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    return fuzz_source(bytes, size, read_source);
}
