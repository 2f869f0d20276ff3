#include "frontend/openvino/encoding.h"

#include <string.h>
#include <strings.h>

#include "frontend/openvino/attributes.h"

// The IR's own types come first, each at its number.
static const Encoding encodings[] = {
    [TYPE_F32] = {"f32", "FP32", 32, TYPE_F32, TYPE_F32},
    [TYPE_F64] = {"f64", "FP64", 64, TYPE_F64, TYPE_F64},
    [TYPE_I32] = {"i32", "I32", 32, TYPE_I32, TYPE_I32},
    [TYPE_I64] = {"i64", "I64", 64, TYPE_I64, TYPE_I64},
    [TYPE_F16] = {"f16", "FP16", 16, TYPE_F16, TYPE_F16},
    [TYPE_BF16] = {"bf16", "BF16", 16, TYPE_BF16, TYPE_BF16},
    [TYPE_I8] = {"i8", "I8", 8, TYPE_I8, TYPE_I8},
    [TYPE_U8] = {"u8", "U8", 8, TYPE_U8, TYPE_U8},
    [TYPE_I16] = {"i16", "I16", 16, TYPE_I16, TYPE_I16},
    [TYPE_U16] = {"u16", "U16", 16, TYPE_U16, TYPE_U16},
    [TYPE_BOOL] = {"boolean", "BOOL", 8, TYPE_BOOL, TYPE_BOOL},
    {"i4", "I4", 4, TYPE_U8, TYPE_I8},
    {"u4", "U4", 4, TYPE_U8, TYPE_U8},
    {"u32", "U32", 32, TYPE_I32, TYPE_I64},
    {"u64", "U64", 64, TYPE_I64, TYPE_I64},
};

const Encoding *encoding_attribute(const Layer *layer, const char *name, const char *fallback) {
    const char *text = text_attribute(layer, name, fallback);
    for (const Encoding *at = encodings; at < encodings + COUNT_OF(encodings); at++)
        if (strcasecmp(text, at->name) == 0 || strcasecmp(text, at->port_name) == 0)
            return at;
    DECLINE(layer, "the element type \"%s\" is not supported", text);
}

const Encoding *encoding_of(ElementType type) {
    return &encodings[type];
}

bool is_u64(const Encoding *encoding) {
    return strcmp(encoding->name, "u64") == 0;
}

ElementType held_type(const Model *model, const Encoding *encoding) {
    bool is_replaced =
        encoding->type == TYPE_F32 || encoding->type == TYPE_F64 || encoding == model->float_input;
    return is_replaced && model->options->has_type ? model->options->type : encoding->type;
}
