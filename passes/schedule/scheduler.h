// From a program to a schedule for each of its stages, which is what lowering takes.
#ifndef TEXC_PASSES_SCHEDULE_SCHEDULER_H
#define TEXC_PASSES_SCHEDULE_SCHEDULER_H

#include "passes/passes.h"
#include "passes/schedule/schedule.h"

typedef struct {
    const Program *program;
    const PassOptions *options;
    Nest setting;           // what the nests of all its stages have in common
    double interface_bytes; // of the inputs that change, and the outputs
    uint64_t seed;          // for TestOptions.schedule_seed
    Map views;              // see with_dot_products
    Map why_whole;          // from an intermediate tensor to why it is no local of a region
} Scheduler;

Scheduler scheduler_for(const Program *program, const PassOptions *options);

// words.c: the program, with each sum of narrow products taken over words where that pays. The
// original stays as it is. `views` maps a tensor of words to the one in whose memory it lies.
const Program *with_dot_products(const Program *original, const PassOptions *options, Map *views);

// variants.c: the ways to see a stage as a nest, of which schedule_stage takes the cheapest.
typedef LIST(const Nest *) NestList;
NestList nests_of(const Scheduler *scheduler, const Stage *stage);
// The plain way, with contiguous loops joined.
const Nest *joined_nest(const Scheduler *scheduler, Nest setting, const Stage *stage);

// The most promising schedules of a stage, cheapest first. The nest may have other variables.
typedef struct {
    const Nest *nest;
    ScheduleList schedules;
} Candidates;

Candidates schedule_stage(Scheduler *scheduler, const Stage *stage);
// For a copy inside the blocks of `reader`, which has that nest's vectors.
Candidates schedule_pack(Scheduler *scheduler, const Stage *stage, const Nest *reader);
const char *explain_schedule(Candidates candidates, int chosen);

typedef struct {
    const Stage *stage; // as the passes left it
    Candidates candidates;
    int chosen; // the candidate to lower; at first 0, the cheapest
} ScheduledStage;

struct ScheduledProgram {
    Scheduler scheduler;         // lowering goes on with it, for the copies that it adds
    LIST(ScheduledStage) stages; // in order, without the empty ones
};

// The scheduler's program then has the stages that regions may be made of.
ScheduledProgram *start_scheduling(const Program *program, const PassOptions *options);
// Forms these regions, or with NULL the best, and chooses a schedule for each stage.
void schedule_stages(ScheduledProgram *scheduled, const RegionChoices *regions);
// Gives each stage the candidates that tuning should time. One that runs once keeps only its best.
void add_schedules_to_time(ScheduledProgram *scheduled);

// The time that some stages would take, in their best regions and with their best schedules.
double predicted_cycles(Scheduler scheduler, StageList stages);

#endif
