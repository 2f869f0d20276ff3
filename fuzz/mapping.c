#include "frontend/openvino/mapping.h"
#include "fuzz/harness.h"

static void read_source(Context *context, Source source) {
    read_mapping(context, source);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    return fuzz_source(bytes, size, read_source);
}
