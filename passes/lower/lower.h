// From a stage and its schedule to the loop form.
#ifndef TEXC_PASSES_LOWER_LOWER_H
#define TEXC_PASSES_LOWER_LOWER_H

#include "passes/schedule/scheduler.h"
#include "passes/substitute.h"

typedef struct KeyWriter KeyWriter;

typedef struct {
    const Program *program;
    Context *context;
    Plan *plan;
    Scheduler scheduler;
    Map functions; // a function's key to its position in the plan
    Map kept;      // a constant to the kernel's own copy of it
    int stage;     // the position of the scheduled stage that is being lowered

    // Kept from one use to the next, for their memory:
    Substitution at_point;
    KeyWriter *key_writer;
} Planner;

// A part of something whose whole is 1.
typedef struct {
    double start, size;
} Share;

// What lowering a member needs to know of the others in its region.
typedef struct {
    ScratchList locals;
    int64_t local_bytes;
    // Its loops are its region's and then its own tasks. Its function's task stands for so many.
    int task_loops;
    Share lookahead;        // what it prefetches of the next block
    const Tensor *streamed; // the root's tensor, if its stores bypass the caches
} Membership;

typedef struct {
    Stage *stage;         // writes the pack
    const Value *operand; // reads it, in the reader's variables
    // Where each step of the reduction should prefetch, so that what the next tiles need has come
    // from memory by the time that these are done. NULL if that would not help.
    const Index *prefetch;
    int prefetch_lines;
} Pack;

// A share of a box of lines, which some blocks in a row prefetch between them.
typedef struct {
    Lookahead box;
    Share share;
    const Index *block; // which of them this is
    int64_t blocks;
} BlockPrefetch;

// One stage while it is lowered. Loops fill in `base` and `size` on the way in.
typedef struct {
    Planner *planner;
    Context *context;
    Function *function;
    const Nest *nest;
    const Schedule *schedule;

    // The stage with flat, safe loads of packed operands. In `result`, register 0 is the reduction.
    const Var *vars[MAX_VARS];
    const Value *term, *identity, *result;
    const Index *position;
    IndexList domain, live;
    IndexList conditions; // the nest's
    LIST(Pack) packs;
    LIST(BlockPrefetch) prefetches;
    ValueList later_rows; // loads like the tile's own, whose lines it prefetches

    const Index *block[MAX_VARS];
    const Index *base[MAX_VARS]; // the first value in the tile; NULL outside the variable's loop
    int64_t size[MAX_VARS];
    IndexList facts; // what the loops' bounds have established

    const Var **lanes; // by their number, from 1 to the width
    Tensor *partials;  // the sums so far, if the reduction has several blocks
} Lowering;

// steps.c

// Schedules and lowers a stage that copies for another, and adds its step to the plan.
void plan_copy(Planner *planner, const Stage *stage);

// blocks.c

// `membership` is NULL outside a region.
Function *lower_function(Planner *planner, const Nest *nest, const Schedule *schedule,
                         const Membership *membership);

// pack.c

Pack make_pack(const Lowering *lowering, const Access *access);

// flatten.c

// Sets the fields that describe the stage, given `packs`.
void flatten_stage(Lowering *lowering);

// loops.c

// The loops over a block's tiles, from this depth inwards.
void lower_tiles(Lowering *lowering, int depth, Block *out);
// Which of its block's tiles a variable is at. Its loop must be open.
const Index *tile_in_block(const Lowering *lowering, int v);
Statement *add_statement(Context *context, Block *block, Statement statement);
// The block that runs if the conditions hold.
Block *add_if(Context *context, Block *block, IndexList conditions);

// tile.c

// The three parts of a tile: before the reduction's loops, inside them, and after them.
void start_tile(Lowering *lowering, Block *out);
void reduce_tile(Lowering *lowering, Block *out);
void finish_tile(Lowering *lowering, Block *out);
// Between these two, the loop at this depth sums from nothing.
void set_sums_aside(Lowering *lowering, int depth, Block *out);
void add_sums_back(Lowering *lowering, int depth, Block *out);
const Value *register_value(const Lowering *lowering, int number);
// The output vectors of a whole tile.
int count_sums(const Lowering *lowering);

// lookahead.c and gathers.c

void plan_lookaheads(Lowering *lowering, const Membership *membership);
// Adds prefetches if this is the depth in the tile loops where they belong.
void prefetch_next_block(const Lowering *lowering, int depth, Block *out);
void add_prefetch(Context *context, Block *block, Tensor *tensor, const Index *position);
// Finds the `later_rows`.
void plan_row_prefetches(Lowering *lowering);

// deduplicate.c

// Fills in the function's buffers, and returns a key that is the same for functions that differ
// only in which tensors those are.
const void *finish_function(Planner *planner, Function *function);

// memory.c

// Gives each slot its place, reusing memory that is no longer needed.
void plan_memory(const Program *program, Plan *plan);
// Does the same for the locals of a region, and returns the bytes that they take.
int64_t place_locals(Context *context, StageList members, ScratchList *locals);

#endif
