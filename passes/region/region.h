// A region is stages that run a block at a time, so that the tensors between them stay in a
// worker's cache and are never whole. Its members follow each other in the program, and the last is
// its root. Others may store results too. The blocks of a recurrence are its steps, which go in
// order.
#ifndef TEXC_PASSES_REGION_REGION_H
#define TEXC_PASSES_REGION_REGION_H

#include "passes/passes.h"

enum { MAX_BLOCKED = 4, MAX_MEMBERS = 20 };

// How the root is cut. Blocks begin at multiples of their size, but for the last, which moves back
// to fit. So all have the same code.
typedef struct {
    int count;
    const Var *vars[MAX_BLOCKED]; // outermost first; at most one is of the reduction
    int64_t size[MAX_BLOCKED];
} Blocking;

// A region as plain data, which a saved schedule holds.
typedef struct {
    StageList members; // the root, and then the others, last to first
    Blocking blocking;
    int64_t parts;      // at least, of the sums that blocks cut; 0 for one for each block
    bool is_transposed; // the locals have the axis of the innermost blocked variable last
    bool prefetches;    // the next block
    int workers;
    const char *reason; // for people
} RegionChoice;

typedef LIST(RegionChoice) RegionChoices;

// The part of a tensor that the next block will touch: a box, with its shortest stride first.
typedef struct {
    Tensor *tensor;
    const Index *start;
    int rank;
    int64_t shape[MAX_VARS], strides[MAX_VARS];
} Lookahead;

struct Region {
    const RegionChoice *choice; // NULL for a recurrence
    const Stage *root;          // likewise
    VarList blocks;             // these count the blocks; the members use them without binding them
    int serial;                 // how many of those, at the end, go in order
    int workers;                // that share the others
    bool shares_steps;          // threads share each member's tasks instead
    TensorList locals;          // each holds one block's part of a tensor
    TensorList late_reads;      // by the stages after it that end its siblings' sums
    LIST(Lookahead) lookaheads; // which the members prefetch as they work
    double traffic_cycles;      // estimated, for what the members bring into the cache
};

static inline VarList serial_vars(const Region *region) {
    return LIST_OF(VarList, region->blocks.items + region->blocks.count - region->serial,
                   region->serial);
}

static inline bool looks_ahead_in(const Region *region, const Tensor *tensor) {
    EACH (ahead, region->lookaheads)
        if (ahead->tensor == tensor)
            return true;
    return false;
}

const char *explain_region(Context *context, const Region *region, int64_t local_bytes);

#endif
