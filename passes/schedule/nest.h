// A stage as the scheduler sees it: loops, the strides of its memory accesses, and its conditions.
// Variables go by their position in `vars`.
#ifndef TEXC_PASSES_SCHEDULE_NEST_H
#define TEXC_PASSES_SCHEDULE_NEST_H

#include "ir/program.h"
#include "ir/target.h"
#include "passes/region/region.h"
#include "passes/schedule/constants.h"

typedef uint64_t VarSet;

static inline bool has_var(VarSet set, int var) {
    return set >> var & 1;
}

static inline VarSet only_var(int var) {
    return (VarSet)1 << var;
}

static inline VarSet vars_below(int end) {
    return end < MAX_VARS ? only_var(end) - 1 : ~(VarSet)0;
}

static inline int count_vars(VarSet set) {
    return __builtin_popcountll(set);
}

static inline int first_var(VarSet set) {
    return __builtin_ctzll(set);
}

static inline VarSet without_first(VarSet set) {
    return set & (set - 1);
}

// The least member from `var` on, or -1.
static inline int first_var_from(VarSet set, int var) {
    return set & ~vars_below(var) ? first_var(set & ~vars_below(var)) : -1;
}

#define EACH_VAR(v, set)                                                                           \
    for (int v = first_var_from(set, 0); (v) >= 0; (v) = first_var_from(set, (v) + 1))

// The points of a box that has `sizes[v]` values of each of the variables.
static inline double box_points(const int64_t *sizes, VarSet vars) {
    double points = 1;
    for (; vars; vars = without_first(vars))
        points *= (double)sizes[first_var(vars)];
    return points;
}

enum { MAX_PACKS = 4 }; // only the first accesses can be packed

// The loads of a tensor that differ only by constants, or the store.
typedef struct {
    Tensor *tensor;
    const Value *operand;  // the first load with the guard that pads it; NULL for the store
    const Index *position; // away from the edges at which it is clamped
    int copies, element_bytes;
    int64_t stride[MAX_VARS]; // elements
    VarSet uses;
    VarSet nonaffine;    // those that are inside another atom
    VarSet windowed;     // those that share a subscript and overlap in it, like h + r
    LIST(int) by_stride; // the variables that it uses, shortest stride first
    bool in_reduction, can_pack, can_pack_ahead;
} Access;

typedef struct {
    const Index *index;
    VarSet uses, nonaffine;
    int64_t coefficient[MAX_VARS];
    double share; // of the points at which it holds
    bool skips;   // nothing need be done where it fails
    bool clamps;  // it only says which operand a minimum or a maximum in a subscript takes
    int pads;     // the access whose padding it is, or -1
} NestCondition;

// What a point of a stencil has in common with the one before it along some variable.
typedef struct {
    int cost, loads; // that it is spared
    int carried;     // values that wait in registers meanwhile
} Overlap;

// A factor of the term, which a tile computes once for all the points that share it.
typedef struct {
    int cost;
    VarSet uses;
} SharedFactor;

typedef enum {
    ROLE_STEP,  // runs on every call
    ROLE_SETUP, // runs once, so small code matters more than speed
    ROLE_PACK,  // runs inside another stage's block
} Role;

typedef struct Choices Choices; // in schedule.h

typedef struct {
    // The setting, which nest_of is given:
    Context *context;
    const Target *target;
    const CostConstants *costs;
    double constant_bytes; // that the program reads on each run
    const Choices *choices;
    Role role;
    int threads;         // that may share it
    const char *variant; // which of nests_of's ways to see the stage it is
    int lanes;           // in a setting, 0 asks for the target's widest vectors

    ElementType type; // that most of its arithmetic is in, which may be narrow
    int element_bytes;
    const Stage *stage;
    const Value *reduction; // or NULL
    VarList vars;           // those of the output, then those of the reduction
    int outputs;
    int64_t extent[MAX_VARS];
    VarSet cases;    // output variables that choose between formulas, and so must be unrolled
    VarSet serial;   // those that a scatter or a recurrence needs in order
    VarSet clipped;  // those whose loops are clipped by data
    VarSet open;     // those of these that data alone ends; `extent` is only what is expected
    VarSet bounding; // those that this data depends on, which are best not tiled

    LIST(Access) accesses; // those in the reduction first, the store last
    LIST(NestCondition) conditions;
    int block_order[MAX_VARS];  // outermost first: that in which the largest tensor lies in memory
    IndexList unclamped;        // the conditions under which no subscript is clamped
    int term_cost, output_cost; // vector instructions
    SharedFactor factors[2];    // their costs are a part of term_cost
    const Overlap *overlaps;    // for each variable, or NULL
} Nest;

Nest *nest_of(Nest setting, const Stage *stage);

static inline VarSet all_vars(const Nest *nest) {
    return vars_below(nest->vars.count);
}

static inline VarSet output_vars(const Nest *nest) {
    return vars_below(nest->outputs);
}

static inline VarSet reduction_vars(const Nest *nest) {
    return all_vars(nest) & ~output_vars(nest);
}

// Whether the variable must have one block.
static inline bool is_unblocked(const Nest *nest, int var) {
    return has_var(nest->serial | nest->open, var);
}

// Those that place a scatter's windows. Only loops inside theirs can keep to a window.
static inline VarSet leading_vars(const Nest *nest) {
    return nest->stage->is_scatter ? nest->bounding & output_vars(nest) : 0;
}

// Those that the lanes cannot run along.
static inline VarSet scalar_vars(const Nest *nest) {
    return nest->lanes > 1 ? nest->serial : 0;
}

static inline const Access *store_of(const Nest *nest) {
    return &nest->accesses.items[nest->accesses.count - 1];
}

// How many of the accesses have a place in a schedule's packs.
static inline int pack_count(const Nest *nest) {
    return (int)min64(nest->accesses.count, MAX_PACKS);
}

// Whether the operand's type can hold what its guard puts in its place.
bool can_pack_fill(const Access *access);

// The variables of its stage's region that an access depends on.
VarList block_vars_in(const Nest *nest, const Access *access);

// The vector instructions that compute one term and fold it in.
int term_cost(const Nest *nest, const Value *reduction);

// overlap.c; NULL unless the stage is a stencil.
const Overlap *find_overlaps(const Nest *nest);

// The variables that overlap in a subscript. Together they reach `length` values, `step` apart.
typedef struct {
    VarSet vars;
    int64_t step, length;
} Window;

Window window_of(const Nest *nest, const Index *subscript);

#endif
