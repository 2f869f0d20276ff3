// A schedule is plain data. Every stage is lowered to the same loops:
//
//     for each block of the outputs            the tasks, which threads share
//       for each block of the reduction
//         pack operands
//         for each tile of outputs in the block
//           for each tile of the reduction in the block
//             the tile, unrolled, in vectors
#ifndef TEXC_PASSES_SCHEDULE_SCHEDULE_H
#define TEXC_PASSES_SCHEDULE_SCHEDULE_H

#include "passes/schedule/nest.h"

// A pack copies an operand into the order in which it is read, padding included.
typedef enum {
    PACK_NONE,
    PACK_AHEAD,    // whole, by an earlier step; a constant's is done once
    PACK_IN_BLOCK, // each block's part, into the worker's scratch memory
} Packing;

typedef struct {
    int vector; // the variable along the lanes, or -1 if the stage has none
    // The reduction variable whose unrolled steps share their loads, or -1. The steps of the others
    // each load afresh, which needs fewer registers.
    int shared;
    int64_t tile[MAX_VARS];  // values in one tile; for `vector`, whole vectors
    int64_t block[MAX_VARS]; // values in one block: whole tiles
    int order[MAX_VARS];     // of the tile loops, outermost first; outputs before the reduction
    Packing packing[MAX_PACKS];
    bool prefetches; // what the next block will touch
    int workers;
    double cycles; // estimated
} Schedule;

typedef LIST(Schedule) ScheduleList;

// The parts of a schedule that are fixed, if any. The search keeps them, and finds the rest.
struct Choices {
    Schedule fixed;    // a tile, a block or a number of workers that is 0 is left to the search
    VarSet not_vector; // the variables that the lanes may not run along
    bool has_shared, has_order, has_prefetch, has_packing[MAX_PACKS];
    bool is_streamed[MAX_PACKS]; // the pack is laid out in streams, however many tiles read it
};

static inline int64_t tile_count(const Nest *nest, const Schedule *schedule, int var) {
    return ceil_div(nest->extent[var], schedule->tile[var]);
}

static inline int64_t block_count(const Nest *nest, const Schedule *schedule, int var) {
    return ceil_div(nest->extent[var], schedule->block[var]);
}

// The blocks of some variables together.
static inline double total_blocks(const Nest *nest, const Schedule *schedule, VarSet vars) {
    double blocks = 1;
    EACH_VAR (v, vars)
        blocks *= (double)block_count(nest, schedule, v);
    return blocks;
}

static inline int64_t tiles_per_block(const Schedule *schedule, int var) {
    return schedule->block[var] / schedule->tile[var];
}

// The values that one instruction takes.
static inline int64_t step_along(const Nest *nest, const Schedule *schedule, int var) {
    return var == schedule->vector ? nest->lanes : 1;
}

static inline Packing packing_of(const Nest *nest, const Schedule *schedule, const Access *access) {
    Packing packing =
        access->can_pack ? schedule->packing[access - nest->accesses.items] : PACK_NONE;
    return packing == PACK_AHEAD && !access->can_pack_ahead ? PACK_IN_BLOCK : packing;
}

// Where the lanes run along the reduction, the output variable whose sums are folded together into
// the lanes of one vector; else -1.
int folded_var(const Nest *nest, const Schedule *schedule);

// The variables that have more than one value in a tile.
VarSet tiled_vars(const Nest *nest, const Schedule *schedule);

// Whether a pack has made the condition needless.
bool is_packed_away(const Nest *nest, const Schedule *schedule, const NestCondition *condition);

// How a condition is kept out of the inner loops.
typedef struct {
    enum {
        BY_PACKING,
        BY_ADDRESSING, // a clamp that is the same for a whole tile needs nothing more
        BY_CLIPPING,   // a loop's bounds
        BY_PEELING,    // tiles at the edge of `var` get their own code, with the outcome built in
        BY_TESTING,    // tiles at the edge of `var`, or all if it is -1, test it
        BY_BRANCHING,  // it clips a loop, and the steps that cross it take a version that tests it
    } method;
    int var;
    int64_t first_clear, end_clear; // the tiles of `var` in which it always holds
    double crossing;                // for BY_BRANCHING, the share of the steps that cross it
} Resolution;

Resolution resolve_condition(const Nest *nest, const Schedule *schedule,
                             const NestCondition *condition);

// Neighbouring tiles of a variable that share their code.
typedef struct {
    int64_t first, count;
    int64_t size; // values in each tile
} Segment;

enum { MAX_SEGMENTS = 12 };

int cut_into_segments(const Nest *nest, const Schedule *schedule, int var, Segment *segments);

// How many times larger than its operand a pack is, because each tile has its own halo.
double halo_growth(const Nest *nest, const Schedule *schedule, const Access *access);
// The variables whose tiles each get their own halo.
VarSet haloed_vars(const Nest *nest, const Schedule *schedule, const Access *access);

// Whether it is a pack from beyond the core's caches, of which one tile reads each element.
bool is_streamed_pack(const Nest *nest, const Schedule *schedule, const Access *access);
// A core draws several streams from memory faster than one, so such a pack keeps the rows of a tile
// far apart. Returns how many there are, and adds the variables that count them to `vars`.
int64_t count_streams(const Nest *nest, const Schedule *schedule, const Access *access,
                      VarSet *vars);
// A panel is the part of a pack that all the tiles of some loops read. If the next one is worth
// prefetching meanwhile, this is the number of those tiles; else 0.
int64_t prefetch_turns(const Nest *nest, const Schedule *schedule, const Access *access);

bool can_prefetch(const Nest *nest, const Access *access);
// The blocks in a row that share each part of it, if the next part is prefetched; else 0.
int64_t blocks_per_prefetch(const Nest *nest, const Schedule *schedule, const Access *access);
// Whether the stores bypass the caches. They do if they fill whole lines of a very large tensor.
bool streams_stores(const Nest *nest, const Schedule *schedule);

// Whether data chooses its rows, which lie along the lanes, from more than the core's caches hold.
bool has_far_rows(const Nest *nest, const Schedule *schedule, const Access *access);

// The access whose loads are used one after another while the others wait in registers, or NULL.
const Access *streamed_access(const Nest *nest, const Schedule *schedule);

#endif
