// A timings file holds schedules that were timed on one CPU. It is named after a --cpu, and has
// races like this one:
//
//     race THREADS PROGRAM
//     CYCLES LANES WORKERS PACKS VECTOR SHARED NAME:TILE:BLOCK...
//
// The program has one stage. Each line after it is a schedule, with its loops outermost first.
// PACKS has a digit for the Packing of each operand, and then p if blocks prefetch. SHARED is - if
// there is none.
#ifndef TEXC_BENCH_MODEL_TIMINGS_H
#define TEXC_BENCH_MODEL_TIMINGS_H

#include "driver/compilation.h"
#include "passes/schedule/scheduler.h"

typedef struct {
    const Nest *nest;
    Schedule schedule;
    double cycles; // measured
} TimedSchedule;

// Schedules of one stage that took turns.
typedef struct {
    const char *source;
    Compilation compilation;
    ScheduledProgram *scheduled;
    NestList nests; // they point to the constants that new_race was given
    LIST(TimedSchedule) timed;
} StageRace;

// With no schedules yet. NULL if the passes make several stages of it.
StageRace *new_race(Context *context, const char *source, const char *cpu, int threads,
                    const CostConstants *costs);
void print_race(const StageRace *race);

typedef LIST(StageRace *) StageRaces;

// Adds the file's races. Returns how many of its schedules no longer fit their stage.
int read_timings(Context *context, const char *path, const CostConstants *costs, StageRaces *races);

// Runs a tool's work, and gives its exit status.
typedef struct {
    Context *context;
    char **arguments; // after the tool's name, and then NULL
} Invocation;
int run_tool(void (*work)(void *invocation), char **argv);

#endif
