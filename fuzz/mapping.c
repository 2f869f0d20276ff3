#include <string.h>

#include "fuzz/harness.h"

// The names go on to the ports of a model, where they may clash.
static void read_source(Context *context, Source source) {
    static const char model[] =
        "<net version='11'><layers>"
        "<layer id='0' name='n1' type='Parameter' version='opset1'>"
        "<data shape='2' element_type='f32'/><output><port id='2' names='x'/></output></layer>"
        "<layer id='3' name='n3' type='Exp' version='opset1'>"
        "<input><port id='0'/></input><output><port id='1'/></output></layer>"
        "<layer id='4' name='y' type='Result' version='opset1'><input><port "
        "id='0'/></input></layer>"
        "</layers><edges><edge from-layer='0' from-port='2' to-layer='3' to-port='0'/>"
        "<edge from-layer='3' from-port='1' to-layer='4' to-port='0'/></edges></net>";
    ReadOptions options = {.mapping_path = scratch_file(source)};
    check_program(read_openvino(context, (Source){model, strlen(model)}, &options));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    return fuzz_source(bytes, size, read_source);
}
