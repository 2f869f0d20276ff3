#include "frontend/openvino/attributes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char blanks[] = " \t\r\n";

const char *text_attribute(const Layer *layer, const char *name, const char *fallback) {
    const char *text = xml_attribute(layer->data, name);
    if (!text && !fallback)
        REJECT(layer, "the attribute \"%s\" is missing", name);
    return text ? text : fallback;
}

static double parse_real(const Layer *layer, const char *what, const char *text) {
    char *end;
    double number = strtod(text, &end);
    if (end == text || end[strspn(end, blanks)] != '\0')
        REJECT(layer, "%s must be a number, not \"%s\"", what, text);
    return number;
}

int64_t saturate(double number) {
    return (int64_t)fmin(fmax(number, (double)-MAX_INDEX_VALUE), (double)MAX_INDEX_VALUE);
}

int64_t parse_integer(const Layer *layer, const char *what, const char *text) {
    double number = parse_real(layer, what, text);
    if (number != floor(number))
        REJECT(layer, "%s must be a whole number, not \"%s\"", what, text);
    return saturate(number);
}

NameList split_list(Context *context, const char *text) {
    NameList items = {0};
    size_t length = strlen(text);
    bool has_brackets = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    char *rest = format(context, "%.*s", (int)length - 2 * has_brackets, text + has_brackets);
    if (rest[strspn(rest, blanks)] == '\0')
        return items;
    while (rest) {
        char *item = strsep(&rest, ",");
        for (char *end = item + strlen(item); end > item && strchr(blanks, end[-1]);)
            *--end = '\0';
        if (items.count == MAX_NODES)
            fail(context, FAULT_LIMIT, NULL, "a list has more than %d items", MAX_NODES);
        PUSH(context, items, item + strspn(item, blanks));
    }
    return items;
}

int choice_attribute(const Layer *layer, const char *name, const char *fallback,
                     const char *choices) {
    const char *text = text_attribute(layer, name, fallback);
    NameList list = split_list(layer->context, choices);
    for (int i = 0; i < list.count; i++)
        if (strcasecmp(list.items[i], text) == 0)
            return i;
    DECLINE(layer, "%s=\"%s\" is not supported; it may be one of: %s", name, text, choices);
}

bool flag_attribute(const Layer *layer, const char *name, const char *fallback) {
    return choice_attribute(layer, name, fallback, "false, true, 0, 1") % 2 == 1;
}

double real_attribute(const Layer *layer, const char *name, const char *fallback) {
    return parse_real(layer, name, text_attribute(layer, name, fallback));
}

int64_t integer_attribute(const Layer *layer, const char *name, const char *fallback) {
    return parse_integer(layer, name, text_attribute(layer, name, fallback));
}

Integers integers_attribute(const Layer *layer, const char *name, const char *fallback) {
    NameList items = split_list(layer->context, text_attribute(layer, name, fallback));
    Integers integers = {0};
    EACH (item, items)
        PUSH(layer->context, integers, parse_integer(layer, name, *item));
    return integers;
}
