// The cost model, in cycles of one core. What it knows of the core is in ir/core.h.
#ifndef TEXC_PASSES_SCHEDULE_COST_H
#define TEXC_PASSES_SCHEDULE_COST_H

#include "passes/schedule/schedule.h"

typedef struct {
    double cycles; // of the whole stage, were all its data in the first cache
    int registers; // if the target has fewer, the cycles are a guess: one for each term
} TileCost;

// These depend on the vector, the tile, the order of the reduction and which operands are packed.
TileCost tile_cost(const Nest *nest, const Schedule *schedule);
// The size of the code, which is what compile time follows.
double tile_instructions(const Nest *nest, const Schedule *schedule);
// What the search multiplies a schedule's cycles by, for that size.
double code_penalty(const Nest *nest, const Schedule *schedule);

// The elements that an access touches while each variable takes `box` neighbouring values.
typedef struct {
    double elements;
    double runs, run_length; // pieces with no gap of a cache line, and the elements that each spans
    int64_t run_spacing;     // the largest power of two that divides the distances between pieces
    double rows;             // the pieces along the axis that has most, and their distance
    int64_t row_stride;
    double clusters; // groups of pieces that lie so close that a prefetcher takes them as one
} Footprint;

Footprint footprint_of(const Access *access, const int64_t *box);

typedef struct {
    double misses[CACHE_LEVELS]; // cycles spent moving each level's misses, mostly hidden
    double waiting;              // for what is not prefetched
    double packing;
    double streaming;  // moving the lines that the code prefetches, or stores past the caches
    double prefetches; // the instructions that ask for those
} MemoryCost;

MemoryCost memory_cost(const Nest *nest, const Schedule *schedule);
// Of copying an operand once.
double least_packing_cycles(const Nest *nest, const Schedule *schedule, const Access *access);

enum { LONG_RUN = 64 }; // lines

// The cycles for each line of `bytes` that are read, in runs, from wherever they fit.
double sweep_cycles(const Nest *setting, int workers, double bytes, double run_lines);

// Computing hides only part of the time that lines take to come from beyond the core's caches.
double with_traffic(const Nest *setting, double compute, double moving);

// For a rewrite that has no stages to schedule yet: the time for these scalar operations, and for
// reading or writing these elements in order, out of `resident` elements that compete for the
// caches.
double roofline_cycles(const Nest *setting, double operations, double elements, double resident);

// The time from start to end, with the schedule's workers.
double total_cycles(const Nest *nest, const Schedule *schedule, double tile_cycles);

static inline double estimated_cycles(const Nest *nest, const Schedule *schedule) {
    return total_cycles(nest, schedule, tile_cost(nest, schedule).cycles);
}

#endif
