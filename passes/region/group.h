// What the files that form regions share. A group is a root and some producers that may become one.
//
// Some variables of the root are cut into blocks. Going back through its producers, the subscripts
// say what part of each tensor one block needs (footprint.c). choose.c finds the blocks and the
// members that save most by an estimate (cost.c), and rewrite.c turns each member into a stage that
// computes one block's part, into a local tensor.
//
// A group may have further results. A sibling is a member that no other reads, and a local that is
// also needed whole is copied out. Both are cut into the same blocks as the root (align.c).
#ifndef TEXC_PASSES_REGION_GROUP_H
#define TEXC_PASSES_REGION_GROUP_H

#include "passes/region/region.h"
#include "passes/schedule/scheduler.h"

// The scheduler's program, with the members of regions in the place of their stages. The regions
// are `given`, or else chosen.
StageList form_regions(Scheduler *scheduler, const RegionChoices *given);

// graph.c

typedef struct StageNode {
    Stage *stage;
    int position;
    const Value *reduction;
    VarList vars; // with the reduction's
    ValueList loads;
    TensorList reads;
    TensorList late_reads, term_reads; // outside its reduction, and in it; its domain's are both
    int64_t largest_read;              // elements
    IndexList live;                    // outside which its reduction has no terms
    bool has_terms_in_rows;            // of all the tensors that they come from
    LIST(struct StageNode *) readers;  // of its tensor
    const char *root_obstacle, *sibling_obstacle, *local_obstacle; // why it cannot be one, or NULL
    double output_cost, term_cost; // vector instructions, for the points that are not masked
} StageNode;

typedef LIST(const StageNode *) NodeList;
typedef struct Alignment Alignment;

typedef struct {
    Context *context;
    StageNode *nodes;
    Alignment **alignments; // with each as the root, once that has been asked for
    int count;
    Map by_tensor; // to the node of its last writer
    Map by_stage;
    bool *is_taken; // for each node, whether it is in a region that has been chosen
} StageGraph;

StageGraph stage_graph(const Scheduler *scheduler);

// candidates.c. Both lists are last to first, and have nothing that is taken.

enum { MAX_REACH = 2 * MAX_MEMBERS }; // in stages, from a root back to another result

// What only the root and the others in the list read.
NodeList find_producers(const StageGraph *graph, const StageNode *root);
// What can join if there are further results: outputs, small tensors, or with `takes_any` any.
NodeList find_neighbours(const StageGraph *graph, const StageNode *root, bool takes_any);

// footprint.c

// In a block whose variables begin at `origin` units: sum(k) slope[k] * origin[k] + a number in
// `range`.
typedef struct {
    int64_t slope[MAX_BLOCKED];
    Interval range;
} Span;

typedef enum {
    KEEPS_LOCAL,
    COPIES_OUT,   // its local
    STORES_WHOLE, // the root, or a sibling
} Storage;

// What a stage does in one block.
typedef struct {
    const StageNode *node;
    Storage storage;
    int along[MAX_BLOCKED]; // the variables that are cut if it stores whole; the axes, of a copy
    Span vars[MAX_VARS];
    Span written[MAX_RANK]; // the part of its tensor that it writes, or that its local has room for
    Span copied[MAX_RANK];  // the part of that which it copies out
    bool overlaps;          // what it does in other blocks
    bool slides;            // each block adds to only a window of its sums
} Member;

// The blocks along one variable, each of which begins at a whole number of units.
typedef struct {
    int64_t count, unit;
    int64_t step, last; // the units from one block to the next, and from the first to the last
} Grid;

typedef struct {
    const StageGraph *graph;
    Blocking blocking;
    Grid grids[MAX_BLOCKED];
    Member members[MAX_MEMBERS]; // in the order of RegionChoice
    int count;
} Group;

#define EACH_MEMBER(member, group)                                                                 \
    for (const Member *member = (group)->members; (member) < (group)->members + (group)->count;    \
         (member)++)

void start_group(Group *group, const StageGraph *graph, const StageNode *root, Blocking blocking);
// False, with nothing added, if the stage cannot be cut as it would have to be, or is read by
// another that is before the root and outside the group.
bool add_member(Group *group, const StageNode *node);
// Widens `axes` to hold what the member reads of a tensor. `is_first` starts them afresh.
void add_reads(const Group *group, const Member *member, const Tensor *tensor, Span *axes,
               bool is_first);
bool has_local(const Group *group, const Tensor *tensor);
// The blocks along the blocked variables from `first` on.
double count_blocks(const Group *group, int first);
// Whether blocks cut a member's reduction: along this blocked variable, or along any.
bool is_cut_along(const Member *member, int k);
bool is_cut(const Group *group, const Member *member);
// The first blocked variable along which any is, or -1. From there on, the blocks go in order.
int first_cut(const Group *group);
bool is_fixed(Span span); // the same in every block
double span_points(const Span *spans, int count);

// align.c. These find what matches each blocked variable, and give whether something does.

bool align_vars(const Group *group, const StageNode *node, int along[MAX_BLOCKED]);
bool align_axes(const Group *group, const Tensor *tensor, int along[MAX_BLOCKED]);

// cost.c

typedef struct {
    double cycles;         // from start to end
    double traffic_cycles; // the part that its members' own schedules do not know of
    int workers;
    int64_t parts;
    bool looks_ahead;
} GroupCost;

GroupCost group_cost(const Scheduler *scheduler, const Group *group);
// The least number of parts, from `wanted`, that share the blocks equally.
int64_t even_parts(int64_t blocks, int64_t wanted);
// Whether the last member saves more traffic than it repeats work.
bool is_worth_recomputing(const Scheduler *scheduler, const Group *group);

// choose.c

// Also says in `reasons`, for a tensor that stays whole, what came of trying to fuse it.
RegionChoices choose_regions(Scheduler *scheduler, StageGraph *graph, Map *reasons);
// Changes the size of one variable's blocks. False if none would be cut, or too many.
bool resize_blocks(const StageNode *root, Blocking *blocking, const Var *var, int64_t size);
// Marks its members as taken.
RegionChoice take_group(const Scheduler *scheduler, StageGraph *graph, const Group *group);

// random.c: any legal regions, for testing.

RegionChoices random_regions(const Scheduler *scheduler, StageGraph *graph, uint64_t seed);

// rewrite.c

// The stages that replace the group's: its members in order, between any that start and end their
// sums.
StageList rewrite_group(const Program *program, const Group *group, Region *region);

#endif
