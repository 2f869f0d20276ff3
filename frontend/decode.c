// From the bytes that editors and shells save, to UTF-8 and \n.
#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "frontend/frontend.h"
#include "frontend/place.h"

#define UTF8_MARK "\xef\xbb\xbf"

static bool has_utf16_mark(Source source) {
    return strncmp(source.chars, "\xff\xfe", 2) == 0 || strncmp(source.chars, "\xfe\xff", 2) == 0;
}

// Converts as much as is valid, and leaves the rest in `source`. `out` has room for it.
static char *convert(Context *context, Source *source, const char *encoding, char *out) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        fail(context, errno == ENOMEM ? FAULT_MEMORY : FAULT_SYSTEM, NULL,
             "the C library cannot decode %s", encoding);
    char *in = (char *)source->chars;
    size_t room = 2 * source->size;
    iconv(converter, &in, &source->size, &out, &room);
    iconv_close(converter);
    return out;
}

// In place. Gives the new end.
static char *plain_line_ends(char *chars, const char *end) {
    char *out = chars;
    for (const char *at = chars; at < end; at++)
        if (at[0] != '\r' || at[1] != '\n')
            *out++ = (char)(*at == '\r' ? '\n' : *at);
    *out = '\0';
    return out;
}

Source decode_source(Context *context, Source source) {
    const char *encoding = has_utf16_mark(source) ? "UTF-16" : "UTF-8";
    char *chars = allocate(context, 2 * source.size + 1, 1);
    char *end = plain_line_ends(chars, convert(context, &source, encoding, chars));
    if (strncmp(chars, UTF8_MARK, strlen(UTF8_MARK)) == 0)
        chars += strlen(UTF8_MARK);

    // A last NUL is let through, as a caller may have counted the terminator of a string.
    const char *nul = strchr(chars, '\0');
    if (nul + 1 < end)
        fail(context, FAULT_INPUT, place_in(context, chars, nul),
             "there is a NUL byte here, so this is not a text file in UTF-8, or in UTF-16 with a "
             "byte-order mark");
    if (source.size > 0)
        fail(context, FAULT_INPUT, place_in(context, chars, end),
             "the file is not valid %s; save it as UTF-8", encoding);
    return (Source){chars, (size_t)(nul - chars)};
}
