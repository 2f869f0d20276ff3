// Variant k takes the k-th cheapest schedule for every stage at once, and takes turns with
// variant 0, so that a machine whose speed drifts treats both alike. A stage leaves its cheapest
// schedule only for one that wins most rounds, and wins again among the other winners.
#include "driver/tune.h"

#include <math.h>

#include "driver/load.h"
#include "driver/watch.h"
#include "ir/arithmetic.h"
#include "passes/schedule/scheduler.h"

#define WINNING_RATIO 0.98
#define LEAST_TURN_SECONDS 200e-6
#define MOST_TURN_SECONDS 20e-3

enum { MOST_ROUNDS = 11, LEAST_ROUNDS = 3 };

typedef struct {
    const Plan *plan;
    int trial; // its position in the tuner's
    LoadedImage loaded;
    RtTable table;
    RtWorkspaces workspaces;
    double *step_seconds, *least_seconds; // of the last run, and of the last turn
} Variant;

typedef struct {
    Context *context;
    const Compilation *compilation;
    ScheduledProgram *scheduled;
    Compilation quiet; // for the variants: without progress
    double start, deadline, turn_seconds;
    Variant baseline, challenger;
    TrialList trials;
    int stages;
    char *memory; // of the inputs and outputs
    size_t memory_bytes;
    void **buffers;
    double *ratios; // MOST_ROUNDS for each stage, then for the whole
} Tuner;

static void free_variant(Variant *variant) {
    rt_free_workspaces(&variant->table, &variant->workspaces);
    unload_image(&variant->loaded);
    *variant = (Variant){0};
}

static void free_tuner(void *argument) {
    Tuner *self = argument;
    free_variant(&self->baseline);
    free_variant(&self->challenger);
    rt_free(self->memory, self->memory_bytes);
    self->memory = NULL;
}

static void take_choices(const Tuner *self, const int *choices) {
    for (int stage = 0; stage < self->stages; stage++)
        self->scheduled->stages.items[stage].chosen = choices[stage];
}

static void make_variant(Tuner *self, Variant *variant, const int *choices) {
    free_variant(variant);
    take_choices(self, choices);
    Context *context = self->context;
    const Plan *plan = variant->plan = lower_program(self->scheduled);
    variant->trial = self->trials.count;
    PUSH(context, self->trials, (Trial){predicted_seconds(self->scheduled), INFINITY, 0});
    compile_and_load(&variant->loaded, &self->quiet, plan, &self->quiet.passes.target);
    variant->table = variant->loaded.image.run.table;
    for (int i = 0; i < variant->table.step_count; i++) // made-up data may fail a check
        ((RtStep *)variant->table.steps)[i].check = -1;
    variant->step_seconds = NEW_ARRAY(context, double, plan->steps.count);
    variant->least_seconds = NEW_ARRAY(context, double, plan->steps.count);
}

// Integers rise, so that as subscripts they reach many rows, and as bounds they leave some work.
static void fill(void *elements, const Tensor *input) {
    for (int64_t i = 0; i < input->size && !input->is_constant; i++)
        store_scalar(input->type, elements, i,
                     is_float(input->type) ? (Scalar){.real = (double)(i % 7 - 3) / 8}
                                           : (Scalar){.integer = input->size > 1 ? i : INT32_MAX});
}

static void make_buffers(Tuner *self) {
    const RtTable *table = &self->baseline.table;
    int count = table->input_count + table->output_count;
    size_t *offsets = NEW_ARRAY(self->context, size_t, count);
    for (int i = 0; i < count; i++) {
        offsets[i] = self->memory_bytes;
        self->memory_bytes += (size_t)round_up((int64_t)table->buffers[i].bytes, RT_ALIGNMENT);
    }
    self->memory = rt_allocate(self->memory_bytes);
    if (!self->memory)
        fail(self->context, FAULT_MEMORY, NULL, "out of memory: tuning needs %zu bytes of buffers",
             self->memory_bytes);
    self->buffers = NEW_ARRAY(self->context, void *, count);
    for (int i = 0; i < count; i++)
        self->buffers[i] = self->memory + offsets[i];
    for (int i = 0; i < table->input_count; i++)
        fill(self->buffers[i], self->compilation->program->inputs.items[i]);
}

// A stage past the last stands for the whole.
static double stage_seconds(const Tuner *self, const Variant *variant, int stage) {
    double seconds = 0;
    for (int i = 0; i < variant->table.step_count; i++)
        if (stage == self->stages || variant->plan->steps.items[i].stage == stage)
            seconds += variant->least_seconds[i];
    return seconds;
}

static void take_turn(Tuner *self, Variant *variant) {
    const RtTable *table = &variant->table;
    RtCall call = {.inputs = (const void *const *)self->buffers,
                   .outputs = self->buffers + table->input_count,
                   .seconds = variant->step_seconds};
    for (int i = 0; i < table->step_count; i++)
        variant->least_seconds[i] = INFINITY;
    double end = rt_seconds() + self->turn_seconds;
    for (int runs = 0; runs < 2 || rt_seconds() < end; runs++) { // the first fills the caches
        if (rt_run(table, &variant->workspaces, &call).status != RT_DONE)
            fail(self->context, FAULT_MEMORY, NULL,
                 "out of memory: tuning needs a workspace of %zu bytes", rt_workspace_bytes(table));
        for (int i = 0; i < table->step_count; i++)
            variant->least_seconds[i] = fmin(variant->least_seconds[i], variant->step_seconds[i]);
    }
    Trial *trial = &self->trials.items[variant->trial];
    trial->measured_seconds =
        fmin(trial->measured_seconds, stage_seconds(self, variant, self->stages));
}

static void show_progress(const Tuner *self) {
    const CompileOptions *options = &self->compilation->options;
    double total = fmin(options->tune_seconds, 1e9), done = fmin(rt_seconds() - self->start, total);
    if (!report_progress(options->progress, "tuning", (int64_t)(1e3 * done),
                         (int64_t)ceil(1e3 * total)))
        fail(self->context, FAULT_CANCELLED, NULL, "tuning was cancelled");
}

// Times a variant against the baseline. Gives the upper quartile of the ratio of their times, for
// each stage and then for the whole.
static const double *challenge(Tuner *self, const int *choices) {
    make_variant(self, &self->challenger, choices);
    int rounds = 0;
    for (; rounds < LEAST_ROUNDS || (rounds < MOST_ROUNDS && rt_seconds() < self->deadline);
         rounds++) {
        show_progress(self);
        take_turn(self, &self->baseline);
        take_turn(self, &self->challenger);
        for (int stage = 0; stage <= self->stages; stage++) {
            double before = stage_seconds(self, &self->baseline, stage);
            double after = stage_seconds(self, &self->challenger, stage);
            self->ratios[stage * MOST_ROUNDS + rounds] = before > 0 ? after / before : 1;
        }
    }
    double *scores = NEW_ARRAY(self->context, double, self->stages + 1);
    for (int stage = 0; stage <= self->stages; stage++) {
        LIST(double) ratios = {&self->ratios[stage * MOST_ROUNDS], rounds, 0};
        SORT_BY(self->context, ratios, ratio, *ratio);
        scores[stage] = ratios.items[3 * rounds / 4];
    }
    return scores;
}

// Tries candidates in order, for as long as that leaves time to confirm. False if none won.
static bool search(Tuner *self, int candidates, int *winners) {
    int *choices = NEW_ARRAY(self->context, int, self->stages);
    double *best = NEW_ARRAY(self->context, double, self->stages);
    double compiling = rt_seconds();
    make_variant(self, &self->baseline, choices);
    make_buffers(self);
    double compiled = rt_seconds();
    take_turn(self, &self->baseline);
    double cost = compiled - compiling + 2 * LEAST_ROUNDS * (rt_seconds() - compiled);
    bool has_winner = false;
    for (int k = 1; k < candidates && rt_seconds() + 2 * cost < self->deadline; k++) {
        double start = rt_seconds();
        for (int stage = 0; stage < self->stages; stage++)
            choices[stage] =
                k < self->scheduled->stages.items[stage].candidates.schedules.count ? k : 0;
        const double *scores = challenge(self, choices);
        for (int stage = 0; stage < self->stages; stage++)
            if (choices[stage] > 0 &&
                scores[stage] < (winners[stage] ? best[stage] : WINNING_RATIO)) {
                winners[stage] = k;
                best[stage] = scores[stage];
                has_winner = true;
            }
        cost = rt_seconds() - start;
    }
    return has_winner;
}

// Times the winners together, and drops those that do not win again.
static void confirm(Tuner *self, int *winners) {
    const double *scores = challenge(self, winners);
    for (int stage = 0; stage < self->stages; stage++)
        if (scores[stage] >= 1 || scores[self->stages] > 1 / WINNING_RATIO)
            winners[stage] = 0;
}

TrialList tune_schedules(const Compilation *compilation, ScheduledProgram *scheduled) {
    Context *context = compilation->context;
    double seconds = compilation->options.tune_seconds;
    require_runnable(context, &compilation->passes.target);
    Tuner *self = NEW(context, Tuner);
    *self = (Tuner){.context = context,
                    .compilation = compilation,
                    .scheduled = scheduled,
                    .stages = scheduled->stages.count,
                    .quiet = *compilation,
                    .start = rt_seconds()};
    self->deadline = self->start + seconds;
    self->quiet.options.progress.function = NULL;
    defer(context, free_tuner, self);

    add_schedules_to_time(scheduled);
    int candidates = 1;
    EACH (stage, scheduled->stages)
        candidates = (int)max64(candidates, stage->candidates.schedules.count);
    self->ratios = NEW_ARRAY(context, double, (self->stages + 1) * MOST_ROUNDS);
    self->turn_seconds = fmax(LEAST_TURN_SECONDS,
                              fmin(MOST_TURN_SECONDS, seconds / (4.0 * MOST_ROUNDS * candidates)));

    int *winners = NEW_ARRAY(context, int, self->stages);
    if (search(self, candidates, winners))
        confirm(self, winners);
    take_choices(self, winners);
    for (int stage = 0; stage < self->stages; stage++) // trial k timed variant k
        self->trials.items[winners[stage]].kept_stages++;
    free_tuner(self);
    return self->trials;
}
