// Every schedule must give the same values, not only those that the cost model likes.
#include "passes/schedule/search.h"

// To keep the code small:
enum { MAX_POINTS = 48, MAX_INSTRUCTIONS = 20000 };

// With at most `room` vectors in a tile.
static Schedule draw(const Nest *nest, int64_t room, uint64_t *seed) {
    int count = nest->vars.count;
    Schedule schedule = {.vector = count > 0 ? (int)random_between(seed, 0, count - 1) : -1,
                         .shared = -1,
                         .workers = (int)random_between(seed, 1, nest->threads),
                         .cycles = (double)random_between(seed, 1, 100)};
    while (count > 0 && has_var(scalar_vars(nest), schedule.vector))
        schedule.vector = (schedule.vector + 1) % count;
    for (int i = 0; i < count; i++) {
        int other = (int)random_between(seed, i < nest->outputs ? 0 : nest->outputs, i);
        schedule.order[i] = schedule.order[other];
        schedule.order[other] = i;
    }

    int start = count > 0 ? (int)random_between(seed, 0, count - 1) : 0, tiled = 0;
    for (int i = 0; i < count; i++) {
        int v = (start + i) % count;
        int64_t unit = v == schedule.vector ? nest->lanes : 1;
        int64_t most = tiled < 3 ? min64(min64(ceil_div(nest->extent[v], unit), room), 6) : 1;
        int64_t size = random_between(seed, 0, 2) ? random_between(seed, 1, most) : 1;
        room /= size;
        tiled += size > 1;
        schedule.tile[v] = size * unit;
        int64_t tiles = tile_count(nest, &schedule, v);
        schedule.block[v] = schedule.tile[v] * (random_between(seed, 0, 1) && !is_unblocked(nest, v)
                                                    ? random_between(seed, 1, tiles)
                                                    : tiles);
        if (v >= nest->outputs && v != schedule.vector && random_between(seed, 0, 1))
            schedule.shared = v;
    }
    for (int a = 0; a < MAX_PACKS && nest->role == ROLE_STEP; a++)
        schedule.packing[a] = (Packing)random_between(seed, PACK_NONE, PACK_IN_BLOCK);
    schedule.prefetches = nest->role == ROLE_STEP && *seed % 2;
    return schedule;
}

Schedule random_schedule(const Nest *nest, uint64_t *seed) {
    for (int64_t room = nest->role == ROLE_PACK ? MAX_POINTS / 4 : MAX_POINTS;; room /= 2) {
        Schedule schedule = draw(nest, room, seed);
        if (room == 1 || tile_instructions(nest, &schedule) <= MAX_INSTRUCTIONS)
            return schedule;
    }
}
