#include "frontend/openvino/encoding.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "frontend/openvino/attributes.h"

static double decode_unsigned(uint64_t word, int bits) {
    (void)bits;
    return (double)word;
}

static double decode_signed(uint64_t word, int bits) {
    uint64_t sign = (uint64_t)1 << (bits - 1);
    return (double)(int64_t)((word ^ sign) - sign);
}

static double decode_boolean(uint64_t word, int bits) {
    (void)bits;
    return word != 0;
}

static double decode_double(uint64_t word, int bits) {
    (void)bits;
    double number;
    memcpy(&number, &word, sizeof number);
    return number;
}

// bf16 is the upper half of an f32.
static double decode_float(uint64_t word, int bits) {
    uint32_t whole = (uint32_t)word << (32 - bits);
    float number;
    memcpy(&number, &whole, sizeof number);
    return number;
}

static double decode_half(uint64_t word, int bits) {
    (void)bits;
    int exponent = (int)(word >> 10 & 31);
    uint64_t fraction = word & 1023;
    double sign = 1 - 2 * (double)(word >> 15);
    if (exponent == 31)
        return fraction ? NAN : sign * INFINITY;
    uint64_t units = exponent == 0 ? fraction : (1024 + fraction) << (exponent - 1);
    return sign * (double)(int64_t)units * 0x1p-24;
}

static const Encoding encodings[] = {
    {"f32", "FP32", 32, NUMBER_F32, decode_float},
    {"f16", "FP16", 16, NUMBER_F32, decode_half},
    {"bf16", "BF16", 16, NUMBER_F32, decode_float},
    {"f64", "FP64", 64, NUMBER_F64, decode_double},
    {"i4", "I4", 4, NUMBER_INTEGER, decode_signed},
    {"i8", "I8", 8, NUMBER_INTEGER, decode_signed},
    {"i16", "I16", 16, NUMBER_INTEGER, decode_signed},
    {"i32", "I32", 32, NUMBER_INTEGER, decode_signed},
    {"i64", "I64", 64, NUMBER_INTEGER, decode_signed},
    {"u4", "U4", 4, NUMBER_INTEGER, decode_unsigned},
    {"u8", "U8", 8, NUMBER_INTEGER, decode_unsigned},
    {"u16", "U16", 16, NUMBER_INTEGER, decode_unsigned},
    {"u32", "U32", 32, NUMBER_INTEGER, decode_unsigned},
    {"u64", "U64", 64, NUMBER_INTEGER, decode_unsigned},
    {"boolean", "BOOL", 8, NUMBER_BOOLEAN, decode_boolean},
};

const Encoding *encoding_attribute(const Layer *layer, const char *name, const char *fallback) {
    const char *text = text_attribute(layer, name, fallback);
    for (const Encoding *at = encodings; at < encodings + COUNT_OF(encodings); at++)
        if (strcasecmp(text, at->name) == 0 || strcasecmp(text, at->port_name) == 0)
            return at;
    DECLINE(layer, "the element type \"%s\" is not supported", text);
}

double decode_element(const Encoding *encoding, const unsigned char *bytes, int64_t position) {
    int bits = encoding->bits;
    const unsigned char *first = bytes + position * bits / 8;
    uint64_t word = bits == 4 ? *first >> (position % 2 * 4) & 15 : 0;
    for (int byte = 0; byte < bits / 8; byte++)
        word |= (uint64_t)first[byte] << (8 * byte);
    return encoding->decode(word, bits);
}
