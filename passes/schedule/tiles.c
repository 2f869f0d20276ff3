// Lists the register tiles, and keeps those whose instructions cost least.
#include <math.h>
#include <string.h>

#include "passes/schedule/search.h"

enum {
    FINALISTS_PER_VECTOR = 10,
    MAX_TAP_GAP = 4,      // the largest stride or dilation at which taps share loads
    MAX_UNROLLED = 11,    // extent of a reduction variable that is unrolled whole
    MAX_TINY_EXTENT = 4,  // likewise, of one that is no tap
    MAX_ROW_VECTORS = 12, // along the vector's own variable
    MAX_PLAIN_ROW_VECTORS = 4,
    MAX_PLAIN_VECTORS = 16, // in the tile of a stage with no reduction
};

typedef struct {
    const Nest *nest;
    Schedule *finalists; // cheapest first
    int count;
} Search;

static bool packs_changing_operand(const Nest *nest, const Schedule *schedule) {
    EACH (access, nest->accesses)
        if (packing_of(nest, schedule, access) != PACK_NONE && !access->tensor->is_constant)
            return true;
    return false;
}

// 1, 2 to 3, 4 to 7, and so on.
static int width_class(const Nest *nest, const Schedule *schedule) {
    return __builtin_clzll((uint64_t)(schedule->tile[schedule->vector] / nest->lanes));
}

// Tiles of one kind have about the same cache traffic, so only the cheapest of each is a finalist.
static bool is_same_kind(const Nest *nest, const Schedule *a, const Schedule *b) {
    return width_class(nest, a) == width_class(nest, b) && (a->shared < 0) == (b->shared < 0) &&
           ((tiled_vars(nest, a) ^ tiled_vars(nest, b)) & output_vars(nest)) == 0 &&
           packs_changing_operand(nest, a) == packs_changing_operand(nest, b);
}

// A newcomer displaces a finalist of its kind, or else the dearest with its vector if those are
// many, or else the dearest of all if the list is full. Gives -1 if there is room.
static int find_displaced(const Search *search, const Schedule *schedule) {
    for (int i = 0, rivals = 0; i < search->count; i++)
        if (search->finalists[i].vector == schedule->vector &&
            (++rivals == FINALISTS_PER_VECTOR ||
             is_same_kind(search->nest, &search->finalists[i], schedule)))
            return i;
    return search->count == FINALISTS ? FINALISTS - 1 : -1;
}

// Makes it a finalist, if it beats the one that it would displace.
static void consider(Search *search, Schedule *schedule) {
    const Nest *nest = search->nest;
    impose_choices(nest, schedule);
    if (find_uneven_block(nest, schedule) >= 0)
        return;
    TileCost tile = tile_cost(nest, schedule);
    if (tile.registers > nest->target->registers)
        return;
    schedule->cycles = tile.cycles;
    EACH (access, nest->accesses)
        if (packing_of(nest, schedule, access) != PACK_NONE)
            schedule->cycles += least_packing_cycles(nest, schedule, access);
    int displaced = find_displaced(search, schedule);
    double to_beat = displaced >= 0 ? search->finalists[displaced].cycles : INFINITY;
    if (schedule->cycles < to_beat) // the penalty takes long to find, and can only add
        schedule->cycles *= code_penalty(nest, schedule);
    if (schedule->cycles >= to_beat)
        return;
    int at = displaced >= 0 ? displaced : search->count++;
    for (; at > 0 && search->finalists[at - 1].cycles > schedule->cycles; at--)
        search->finalists[at] = search->finalists[at - 1];
    search->finalists[at] = *schedule;
}

// A constant is always packed. A changing operand is tried packed if that makes its vectors
// contiguous or takes its padding out of the tile; the caches may ask for it later.
static void try_packs(Search *search, Schedule schedule) {
    const Nest *nest = search->nest;
    bool helps[MAX_PACKS] = {0}, any_helps = false;
    for (int a = 0; a < pack_count(nest) && nest->role == ROLE_STEP; a++) {
        const Access *access = &nest->accesses.items[a];
        if (!access->can_pack)
            continue;
        schedule.packing[a] = access->tensor->is_constant ? PACK_AHEAD : PACK_NONE;
        helps[a] = has_var(access->uses, schedule.vector) &&
                   (access->stride[schedule.vector] != 1 ||
                    nest->extent[schedule.vector] % nest->lanes != 0);
        EACH (condition, nest->conditions)
            helps[a] |= condition->pads == a && condition->uses & tiled_vars(nest, &schedule);
        helps[a] &= !access->tensor->is_constant;
        any_helps |= helps[a];
    }
    consider(search, &schedule);
    for (int a = 0; a < MAX_PACKS; a++)
        schedule.packing[a] = helps[a] ? PACK_IN_BLOCK : schedule.packing[a];
    if (any_helps)
        consider(search, &schedule);
}

void move_in_order(Schedule *schedule, int from, int to) {
    int var = schedule->order[from];
    for (int step = from < to ? 1 : -1; from != to; from += step)
        schedule->order[from] = schedule->order[from + step];
    schedule->order[to] = var;
}

// The reduction's loops follow the largest operand, but a short innermost one gives way to the
// longest.
static void order_reduction(const Nest *nest, Schedule *schedule) {
    enum { SHORT_LOOP = 12 };
    int longest = -1, innermost = -1;
    for (int i = nest->outputs; i < nest->vars.count; i++) {
        int64_t tiles = tile_count(nest, schedule, schedule->order[i]);
        if (tiles > 1 &&
            (longest < 0 || tiles >= tile_count(nest, schedule, schedule->order[longest])))
            longest = i;
        innermost = tiles > 1 ? i : innermost;
    }
    if (longest >= 0 && tile_count(nest, schedule, schedule->order[innermost]) < SHORT_LOOP)
        move_in_order(schedule, longest, nest->vars.count - 1);
}

// The variables of the reduction that have at most `extent` values, but for the vector's.
static VarSet short_vars(const Nest *nest, const Schedule *schedule, int64_t extent) {
    VarSet vars = 0;
    for (int v = nest->outputs; v < nest->vars.count; v++)
        if (nest->extent[v] <= extent && v != schedule->vector)
            vars |= only_var(v);
    return vars;
}

// Short variables of the reduction that share a condition or a window with a tiled output.
static VarSet find_taps(const Nest *nest, const Schedule *schedule) {
    VarSet tiled = tiled_vars(nest, schedule), taps = 0;
    EACH (condition, nest->conditions)
        taps |= condition->uses & tiled ? condition->uses : 0;
    EACH (access, nest->accesses)
        EACH_VAR (v, access->windowed & tiled & output_vars(nest))
            EACH_VAR (r, access->windowed) {
                int64_t step = abs64(access->stride[v]), tap_step = abs64(access->stride[r]);
                if (step <= MAX_TAP_GAP * tap_step && tap_step <= MAX_TAP_GAP * step)
                    taps |= only_var(r);
            }
    return taps & short_vars(nest, schedule, MAX_UNROLLED);
}

static void try_unrolled(Search *search, Schedule schedule, VarSet whole, int shared) {
    const Nest *nest = search->nest;
    EACH_VAR (v, whole)
        schedule.tile[v] = nest->extent[v];
    schedule.shared = shared;
    order_reduction(nest, &schedule);
    try_packs(search, schedule);

    // Also unrolled a little, since the loop's overhead shows beside a single step.
    int innermost = schedule.order[nest->vars.count - 1];
    if (nest->reduction && !whole && shared < 0 && innermost != schedule.vector) {
        int64_t extent = nest->extent[innermost];
        schedule.tile[innermost] = extent <= MAX_UNROLLED ? extent : extent % 4 == 0 ? 4 : 2;
        try_packs(search, schedule);
    }
}

// Unrolled along its rows, a strided operand can be transposed in registers.
static bool has_rows_along(const Nest *nest, int var, int vector) {
    EACH (access, nest->accesses)
        if (access->in_reduction && !access->tensor->is_constant && access->stride[var] == 1 &&
            abs64(access->stride[vector]) > 1)
            return true;
    return false;
}

static void try_reduction_tiles(Search *search, Schedule schedule) {
    const Nest *nest = search->nest;
    VarSet taps = find_taps(nest, &schedule);
    VarSet tiny = short_vars(nest, &schedule, MAX_TINY_EXTENT) & ~taps;
    try_unrolled(search, schedule, 0, -1);
    if (taps)
        try_unrolled(search, schedule, taps, -1);
    if (tiny)
        try_unrolled(search, schedule, taps | tiny, -1);
    if (without_first(tiny))
        try_unrolled(search, schedule, taps | without_first(tiny), -1);

    for (int v = nest->outputs; v < nest->vars.count; v++) {
        if (has_var(taps, v)) {
            try_unrolled(search, schedule, taps, v);
            if (taps != only_var(v))
                try_unrolled(search, schedule, only_var(v), v);
        } else if (has_rows_along(nest, v, schedule.vector)) {
            Schedule columns = schedule;
            columns.tile[v] =
                min64(nest->extent[v], subvector_lanes(nest->element_bytes, nest->lanes));
            try_unrolled(search, columns, taps, v);
        }
    }
}

// Sizes that leave the last tile as large as it can be.
static bool is_balanced(int64_t extent, int64_t size) {
    return size <= extent && ceil_div(extent, ceil_div(extent, size)) == size;
}

// Tiles up to `more` further output variables from `first` on, within `room` vectors.
static void try_output_tiles(Search *search, Schedule *schedule, int first, int more,
                             int64_t room) {
    const Nest *nest = search->nest;
    try_reduction_tiles(search, *schedule);
    for (int v = first; v < nest->outputs && more > 0; v++) {
        if (v == schedule->vector || schedule->tile[v] > 1 ||
            has_var(nest->bounding | (nest->clipped & nest->serial), v))
            continue;
        for (int64_t size = 2; size <= min64(room, nest->extent[v]); size++) {
            bool is_whole = size == nest->extent[v], is_power_of_two = (size & (size - 1)) == 0;
            if (!(nest->reduction ? is_balanced(nest->extent[v], size)
                                  : is_whole || is_power_of_two))
                continue;
            // A second variable is tiled only if the first ran out, or vectors give no reuse.
            schedule->tile[v] = size;
            if (schedule->vector >= nest->outputs)
                try_output_tiles(search, schedule, v + 1, more - 1, room / size);
            else
                try_output_tiles(search, schedule, 0, is_whole ? more - 1 : 0, room / size);
        }
        schedule->tile[v] = 1;
    }
}

static Schedule plain_schedule(const Nest *nest, int vector) {
    Schedule schedule = {.vector = vector, .shared = -1, .workers = 1};
    memcpy(schedule.order, nest->block_order, sizeof schedule.order);
    for (int v = 0; v < nest->vars.count; v++)
        schedule.tile[v] = v == vector               ? nest->lanes
                           : has_var(nest->cases, v) ? nest->extent[v]
                                                     : 1;
    return schedule;
}

// Tries one to several vectors along a variable.
static void try_vector(Search *search, int vector) {
    const Nest *nest = search->nest;
    int64_t room = nest->reduction ? nest->target->registers - 1
                   : nest->cases   ? 1
                                   : MAX_PLAIN_VECTORS;
    int64_t most = min64(room, nest->reduction ? MAX_ROW_VECTORS : MAX_PLAIN_ROW_VECTORS);
    Schedule schedule = plain_schedule(nest, vector);
    for (int64_t count = 1; count <= most; count++) {
        schedule.tile[vector] = count * nest->lanes;
        if (is_balanced(ceil_div(nest->extent[vector], nest->lanes), count))
            try_output_tiles(search, &schedule, 0, 2, room / count);
    }
}

int find_finalists(const Nest *nest, Schedule finalists[FINALISTS]) {
    Search search = {nest, finalists, 0};
    VarSet vectors = all_vars(nest) & ~scalar_vars(nest), barred = nest->choices->not_vector;
    int64_t widest = 0;
    EACH_VAR (v, vectors & ~nest->bounding)
        widest = max64(widest, min64(nest->extent[v], nest->lanes));
    int last = -1;
    EACH_VAR (v, vectors & ~barred) {
        bool is_poor = has_var(nest->cases | nest->bounding, v) ||
                       (4 * nest->extent[v] <= widest && nest->reduction);
        if (!is_poor || barred)
            try_vector(&search, v);
        last = v;
    }
    if (search.count > 0)
        return search.count;
    finalists[0] = plain_schedule(nest, last);
    impose_choices(nest, finalists);
    return 1;
}
