// From a program to the loop form. pipeline.c has the order of the passes.
#ifndef TEXC_PASSES_PASSES_H
#define TEXC_PASSES_PASSES_H

#include "ir/loops.h"
#include "ir/program.h"
#include "ir/target.h"

// Picks one of `count` candidate schedules for a stage; they are sorted, with the cheapest first.
// `stage` counts the stages that have been scheduled before it.
typedef int ScheduleChooser(void *state, int stage, int count);

typedef struct {
    Target target;
    int threads;
    bool as_written; // every stage stays a kernel of its own
    bool fast_math;  // algorithms with fewer multiplications are allowed
    bool explain;    // fills in each step's explanation
    Text *trace;     // if set, receives the program after each pass that changed it
    // For tuning and testing; without it the cheapest is taken.
    ScheduleChooser *choose;
    void *choose_state;
    // For testing: if not 0, schedules and optional rewrites are drawn at random, whatever they
    // cost.
    uint64_t random_schedules;
} PassOptions;

// Both change the program in place. Constant inputs must already be marked.
// Runs the passes that do not depend on the target.
void simplify_program(Program *program, const PassOptions *options);
// Takes a simplified program the rest of the way.
Plan *plan_program(Program *program, const PassOptions *options);

// The arithmetic that a simplified program needs on each run, without padded terms.
double program_flops(const Program *program);

// Refuses placeholders, and reads outside a tensor's padding that reach an output.
// Needs plain stages. Leaves no padded loads: every load is inside its tensor wherever the guards
// round it hold.
void check_bounds(Program *program);

#endif
