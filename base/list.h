// Containers that grow inside a context. A zeroed one is empty.
#ifndef TEXC_BASE_LIST_H
#define TEXC_BASE_LIST_H

#include <string.h>

#include "base/context.h"

// Copies of a list share its items, so only one of the copies may be pushed to.
#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type *items;                                                                               \
        int count, capacity;                                                                       \
    }

// A list over items that live elsewhere, for arguments. Pushing to it copies them first.
#define LIST_OF(ListType, array, length) ((ListType){(array), (length), 0})

#define PUSH(context, list, ...)                                                                   \
    do {                                                                                           \
        __typeof__(*(list).items) pushed_ = __VA_ARGS__;                                           \
        (list).items = (__typeof__((list).items))list_reserve(                                     \
            context, (void *)(list).items, (list).count, &(list).capacity, sizeof pushed_);        \
        (list).items[(list).count++] = pushed_;                                                    \
    } while (0)

#define PUSH_ALL(context, list, others)                                                            \
    EACH (other_, others)                                                                          \
    PUSH(context, list, *other_)

// `item` points at each item in turn.
#define EACH(item, list)                                                                           \
    for (__typeof__(*(list).items) *item = (list).items;                                           \
         item && item < (list).items + (list).count; item++)

// Where the item first is, or -1. These four compare bytes, so they are for pointers and integers.
#define POSITION(list, item)                                                                       \
    list_position((const void *)(list).items, (list).count, sizeof(__typeof__(*(list).items)),     \
                  (const void *)&(__typeof__(*(list).items)){item})

#define CONTAINS(list, item) (POSITION(list, item) >= 0)

#define SAME_ITEMS(a, b)                                                                           \
    ((a).count == (b).count &&                                                                     \
     ((a).count == 0 || memcmp((const void *)(a).items, (const void *)(b).items,                   \
                               (size_t)(a).count * sizeof(__typeof__(*(a).items))) == 0))

#define PUSH_UNIQUE(context, list, item)                                                           \
    do {                                                                                           \
        __typeof__(*(list).items) unique_ = (item);                                                \
        if (!CONTAINS(list, unique_))                                                              \
            PUSH(context, list, unique_);                                                          \
    } while (0)

// A stable sort in place, least `key` first. That is a number, in which `item` is as in EACH:
//     SORT_BY(context, loads, load, -(*load)->tensor->size);
#define SORT_BY(context, list, item, key)                                                          \
    do {                                                                                           \
        long double *keys_ = NEW_ARRAY(context, long double, (list).count);                        \
        EACH (item, list)                                                                          \
            keys_[(item) - (list).items] = (key);                                                  \
        list_sort(context, (void *)(list).items, (list).count, sizeof(__typeof__(*(list).items)),  \
                  keys_);                                                                          \
    } while (0)

void *list_reserve(Context *context, void *items, int count, int *capacity, size_t item_size);
void list_sort(Context *context, void *items, int count, size_t item_size, const long double *keys);

static inline int list_position(const void *items, int count, size_t item_size, const void *item) {
    for (int i = 0; i < count; i++)
        if (memcmp((const char *)items + ((size_t)i * item_size), item, item_size) == 0)
            return i;
    return -1;
}

// From pointers to pointers. It cannot be walked, so nothing depends on the order of addresses.
typedef struct {
    struct MapEntry *entries;
    size_t count, capacity;
} Map;

void *map_get(const Map *map, const void *key); // NULL when absent, as NULL itself is
void map_put(Context *context, Map *map, const void *key, const void *value);
// For a map that is used as a set. False if the key was there already.
bool map_add(Context *context, Map *map, const void *key);
void map_clear(Map *map); // keeps its room

// The one copy of some bytes or of a string, which can then be a map's key.
const void *intern_bytes(Context *context, const void *bytes, size_t size); // NULL for none
const char *intern_string(Context *context, const char *string);

typedef struct {
    char *chars; // terminated, or NULL while empty
    size_t length, capacity;
} Text;

void append(Context *context, Text *text, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
