// Keeps the search to the parts of a schedule that are fixed.
#include <string.h>

#include "passes/schedule/search.h"

const Choices NO_CHOICES = {0};

void impose_choices(const Nest *nest, Schedule *schedule) {
    const Choices *choices = nest->choices;
    const Schedule *fixed = &choices->fixed;
    for (int v = 0; v < nest->vars.count; v++) {
        if (fixed->tile[v])
            schedule->tile[v] = fixed->tile[v];
        if (fixed->block[v] && !is_unblocked(nest, v))
            schedule->block[v] =
                round_up(min64(fixed->block[v], nest->extent[v]), schedule->tile[v]);
    }
    if (choices->has_shared)
        schedule->shared = fixed->shared;
    if (choices->has_order)
        memcpy(schedule->order, fixed->order, sizeof fixed->order);
    for (int a = 0; a < MAX_PACKS; a++)
        if (choices->has_packing[a])
            schedule->packing[a] = fixed->packing[a];
    if (choices->has_prefetch)
        schedule->prefetches = fixed->prefetches;
    if (fixed->workers)
        schedule->workers = fixed->workers;
}

bool is_whole_tiles(const Nest *nest, int var, int64_t values, int64_t tile) {
    return values % tile == 0 || values >= nest->extent[var];
}

int find_uneven_block(const Nest *nest, const Schedule *schedule) {
    for (int v = 0; v < nest->vars.count; v++)
        if (!is_whole_tiles(nest, v, nest->choices->fixed.block[v], schedule->tile[v]))
            return v;
    return -1;
}
