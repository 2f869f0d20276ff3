#include "ir/integers.h"

#include <inttypes.h>
#include <string.h>

Integers tensor_shape(Context *context, const Tensor *tensor) {
    int64_t *shape = duplicate(context, tensor->shape, (size_t)tensor->rank, sizeof *shape);
    return LIST_OF(Integers, shape, tensor->rank);
}

bool same_integers(Integers a, Integers b) {
    return SAME_ITEMS(a, b);
}

const char *integers_text(Context *context, Integers integers) {
    Text text = {0};
    append(context, &text, "[");
    for (int i = 0; i < integers.count; i++)
        append(context, &text, "%s%" PRId64, i > 0 ? ", " : "", integers.items[i]);
    append(context, &text, "]");
    return text.chars;
}

const char *tensor_shape_text(Context *context, const Tensor *tensor) {
    return integers_text(context, tensor_shape(context, tensor));
}

const char *padding_text(Context *context, const int64_t *padding, int rank) {
    int64_t *widths = padding ? (int64_t *)padding : NEW_ARRAY(context, int64_t, rank);
    return integers_text(context, LIST_OF(Integers, widths, rank));
}
