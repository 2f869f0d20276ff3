// From the encodings and line ends that editors and shells save, to UTF-8 and \n.
#include "frontend/frontend.h"
#include "frontend/place.h"

enum { BYTE_ORDER_MARK = 0xfeff, LAST_CODE_POINT = 0x10ffff, INVALID = -1 };

typedef struct {
    const unsigned char *at, *end;
    int unit; // bytes: 1 for UTF-8, 2 for UTF-16, 4 for UTF-32
    bool is_big_endian;
} Decoder;

static bool is_surrogate(int64_t code) {
    return code >= 0xd800 && code <= 0xdfff;
}

static int64_t next_unit(Decoder *decoder) {
    if (decoder->end - decoder->at < decoder->unit)
        return INVALID;
    int64_t code = 0;
    for (int i = 0; i < decoder->unit; i++)
        code = code << 8 | decoder->at[decoder->is_big_endian ? i : decoder->unit - 1 - i];
    decoder->at += decoder->unit;
    return code;
}

static int64_t finish_utf8(Decoder *decoder, int64_t lead) {
    static const int64_t smallest[] = {0, 0x80, 0x800, 0x10000};
    int following = (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
    if (following == 0 || lead >= 0xf8)
        return INVALID;
    int64_t code = lead & (0x3f >> following);
    for (int i = 0; i < following; i++) {
        int64_t byte = next_unit(decoder);
        if (byte < 0x80 || byte >= 0xc0)
            return INVALID;
        code = code << 6 | (byte & 0x3f);
    }
    return code < smallest[following] ? INVALID : code;
}

static int64_t next_code_point(Decoder *decoder) {
    int64_t code = next_unit(decoder);
    if (decoder->unit == 1 && code >= 0x80) {
        code = finish_utf8(decoder, code);
    } else if (decoder->unit == 2 && code >= 0xd800 && code < 0xdc00) {
        int64_t low = next_unit(decoder);
        if (low >= 0xdc00 && low <= 0xdfff)
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
    }
    return is_surrogate(code) || code > LAST_CODE_POINT ? INVALID : code;
}

static char *put_utf8(char *out, int64_t code) {
    static const int leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[following] | code >> 6 * following);
    while (following-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return out;
}

// Every format begins with a mark or with ASCII, and only the right encoding reads it as such.
static Decoder choose_decoder(Source source) {
    const unsigned char *bytes = (const unsigned char *)source.chars;
    for (int unit = 4; unit > 1; unit /= 2) {
        for (int is_big_endian = 0; is_big_endian < 2; is_big_endian++) {
            Decoder decoder = {bytes, bytes + source.size, unit, is_big_endian}, trial = decoder;
            int64_t first = next_unit(&trial);
            if (first == BYTE_ORDER_MARK || (first >= '\t' && first <= '~'))
                return decoder;
        }
    }
    return (Decoder){bytes, bytes + source.size, 1, false};
}

Source decode_source(Context *context, Source source) {
    Decoder decoder = choose_decoder(source);
    char *chars = allocate(context, 2 * source.size + 1, 1), *out = chars;
    bool has_warned = false;
    for (int64_t previous = 0, code; decoder.at < decoder.end; previous = code) {
        const unsigned char *start = decoder.at;
        code = next_code_point(&decoder);
        if (code == INVALID && decoder.unit > 1)
            fail(context, FAULT_INPUT, place_in(context, chars, out),
                 "the file is not valid UTF-%d; save it as UTF-8", 8 * decoder.unit);
        if (code == INVALID) {
            if (!has_warned)
                warn(context, place_in(context, chars, out),
                     "the file is not UTF-8; bytes such as 0x%02x are read as Latin-1", *start);
            has_warned = true;
            code = *start;
            decoder.at = start + 1;
        }
        if (code == 0 && decoder.at < decoder.end)
            fail(context, FAULT_INPUT, place_in(context, chars, out),
                 "there is a NUL byte here, so this is not a text file");
        bool is_dropped = code == 0 || (code == BYTE_ORDER_MARK && out == chars) ||
                          (code == '\n' && previous == '\r');
        if (!is_dropped)
            out = put_utf8(out, code == '\r' ? '\n' : code);
    }
    return (Source){chars, (size_t)(out - chars)};
}
