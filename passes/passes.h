// From a program to the loop form. pipeline.c has the order of the passes.
#ifndef TEXC_PASSES_PASSES_H
#define TEXC_PASSES_PASSES_H

#include "ir/loops.h"
#include "ir/program.h"
#include "ir/target.h"

// Tests check the choices that the cost model would not make, too. Zero is off, for each.
typedef struct {
    bool verifies_each_pass;
    bool rewrites_eagerly;  // tables, periods and rings, even where they are too small to pay
    int filter_form;        // minimal filtering takes the n-th best tiles, whatever they cost
    uint64_t region_seed;   // regions are drawn at random
    uint64_t schedule_seed; // schedules are drawn at random
} TestOptions;

typedef struct {
    Target target;
    int threads;
    bool as_written;       // every stage stays a kernel of its own
    bool fast_math;        // algorithms with fewer multiplications are allowed
    bool bf16_math;        // products may round their operands; only if the target has_bf16_dot
    bool shares_constants; // with kernels for other shapes, so a common layout is preferred
    bool explain;          // fills in each step's explanation
    Text *trace;           // if set, receives the program after each pass that changed it
    TestOptions testing;
} PassOptions;

typedef struct ScheduledProgram ScheduledProgram; // in schedule/scheduler.h

// These change the program in place. Constant inputs must already be marked.
// Runs the passes that do not depend on the target.
void simplify_program(Program *program, const PassOptions *options);
// Runs the other passes on a simplified program.
void prepare_program(Program *program, const PassOptions *options);
// Does that, and searches for each stage's schedules.
ScheduledProgram *schedule_program(Program *program, const PassOptions *options);

// The cost model's time for one run with the chosen schedules, whose cycles include their packs'.
double predicted_seconds(const ScheduledProgram *scheduled);

// Lowers each stage with its chosen schedule. It can be called again after other choices.
Plan *lower_program(const ScheduledProgram *scheduled);

// The arithmetic that a simplified program needs on each run, without padded terms.
double program_flops(const Program *program);

#endif
