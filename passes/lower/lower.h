// From a stage and its schedule to the loop form.
#ifndef TEXC_PASSES_LOWER_LOWER_H
#define TEXC_PASSES_LOWER_LOWER_H

#include "passes/passes.h"
#include "passes/schedule/scheduler.h"
#include "passes/substitute.h"

typedef struct KeyWriter KeyWriter;

// A part of something whose whole is 1.
typedef struct {
    double start, size;
} Share;

typedef struct {
    const Program *program;
    Context *context;
    Plan *plan;
    Scheduler scheduler;
    Map functions;          // signature to the position of the function in the plan
    Map kept;               // a constant to the kernel's own copy of it
    int stage;              // the position of the scheduled stage that is being lowered
    Share lookahead;        // what that prefetches of its region's next block
    const Tensor *streamed; // the result of that region, if its stores bypass the caches

    // Kept from one use to the next, for their memory:
    Substitution at_point;
    KeyWriter *key_writer;
} Planner;

// Schedules and lowers a stage that copies for another, and adds its step to the plan.
void plan_copy(Planner *planner, const Stage *stage);

// Gives each slot its place, reusing memory that is no longer needed.
void plan_memory(const Program *program, Plan *plan);

// Does the same for the locals of a region, and returns the bytes that they take.
int64_t place_locals(Context *context, StageList members, ScratchList *locals);

// Fills in the function's buffers, and returns a key that is the same for functions that differ
// only in which tensors those are.
const void *finish_function(Planner *planner, Function *function);

// Lowers a stage to the body of `function`. A member's loops are its region's and then its own
// tasks, and the function's task stands for the `outer` first of them.
void lower_function(Planner *planner, const Nest *nest, const Schedule *schedule, int outer,
                    Function *function);

typedef struct {
    Stage *stage;         // writes the pack
    const Value *operand; // reads it, in the reader's variables
    // Where each step of the reduction should prefetch, so that what the next tiles need has come
    // from memory by the time that these are done. NULL if that would not help.
    const Index *prefetch;
    int prefetch_lines;
} Pack;

// `block` has the number of the current block of each variable.
Pack make_pack(const Nest *nest, const Schedule *schedule, const Access *access,
               const Index *const *block);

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

// gathers.c: the rows that data chooses, of which the loops should fetch later ones early.
void plan_row_prefetches(Lowering *lowering);

// Sets the fields that describe the stage, given `packs`.
void flatten_stage(Lowering *lowering);

// The three parts of a tile: before the reduction's loops, inside them, and after them.
void start_tile(Lowering *lowering, Block *out);
void reduce_tile(Lowering *lowering, Block *out);
void finish_tile(Lowering *lowering, Block *out);

// lookahead.c
void plan_lookaheads(Lowering *lowering);
// Adds prefetches if this is the depth in the tile loops where they belong.
void prefetch_next_block(const Lowering *lowering, int depth, Block *out);

Statement *add_statement(Context *context, Block *block, Statement statement);
// The block that runs if the conditions hold.
Block *add_if(Context *context, Block *block, IndexList conditions);
void add_prefetch(Context *context, Block *block, Tensor *tensor, const Index *position);
// Which of its block's tiles a variable is at. Its loop must be open.
const Index *tile_in_block(const Lowering *lowering, int v);
const Value *register_value(const Lowering *lowering, int number);
// The output vectors of a whole tile.
int count_sums(const Lowering *lowering);

#endif
