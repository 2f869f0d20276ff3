// Times schedules of each stage in a file on this machine, and prints them as a timings file.
//
//     model_collect STAGES THREADS SCHEDULES >> bench/model/timings/CPU.txt
//
// Half of the schedules are those that the cost model likes best, and half are changes to them that
// it may be wrong to dislike.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/model/timings.h"
#include "driver/load.h"
#include "frontend/frontend.h"
#include "ir/arithmetic.h"
#include "passes/schedule/search.h"

enum { ROUNDS = 11, WARM_RUNS = 2, MAX_DRAWS = 400 };
#define TURN_SECONDS 5e-4
#define WORST_TIMED 1.6 // times the best estimate

typedef struct {
    LoadedImage loaded;
    RtTable table;
    RtWorkspaces workspaces;
    LIST(double) seconds; // of each turn
} Contender;

typedef struct {
    Context *context;
    const char *source;
    int threads, count;
} Request;

static void add_if_new(Context *context, StageRace *race, const Nest *nest, Schedule schedule) {
    schedule.cycles = estimated_cycles(nest, &schedule);
    EACH (timed, race->timed)
        if (timed->schedule.cycles == schedule.cycles)
            return;
    if (race->timed.count == 0 ||
        schedule.cycles < WORST_TIMED * race->timed.items->schedule.cycles)
        PUSH(context, race->timed, {nest, schedule, 0});
}

static Schedule changed(const Nest *nest, Schedule schedule, uint64_t *seed) {
    for (int64_t changes = random_between(seed, 1, 3); changes > 0; changes--) {
        int v = (int)random_between(seed, 0, nest->vars.count - 1);
        int a = (int)random_between(seed, 0, min64(MAX_PACKS, nest->accesses.count) - 1);
        int64_t tiles = tile_count(nest, &schedule, v), kind = random_between(seed, 0, 5);
        if (kind < 3 && !is_unblocked(nest, v))
            schedule.block[v] =
                schedule.tile[v] *
                ceil_div(tiles, 1L << random_between(seed, 0, (int64_t)log2((double)tiles) + 1));
        else if (kind == 5)
            schedule.prefetches = !schedule.prefetches;
        else if (kind == 3 && v < nest->outputs)
            move_in_order(&schedule, v, (int)random_between(seed, 0, nest->outputs - 1));
        else if (nest->accesses.items[a].can_pack && !nest->accesses.items[a].tensor->is_constant)
            schedule.packing[a] = (Packing)random_between(seed, PACK_NONE, PACK_IN_BLOCK);
    }
    return schedule;
}

static void choose_schedules(const Request *request, StageRace *race) {
    Context *context = request->context;
    LIST(TimedSchedule) found = {0};
    EACH (nest, race->nests) {
        ScheduleList schedules = find_schedules_to_time(*nest);
        EACH (schedule, schedules) {
            if (race->timed.count <
                request->count / 2 * (nest - race->nests.items + 1) / race->nests.count)
                add_if_new(context, race, *nest, *schedule);
            PUSH(context, found, {*nest, *schedule, 0});
        }
    }
    uint64_t seed = (uint64_t)found.items->schedule.cycles;
    for (int draw = 0; draw < MAX_DRAWS && race->timed.count < request->count; draw++) {
        TimedSchedule start = found.items[random_between(&seed, 0, found.count - 1)];
        add_if_new(context, race, start.nest,
                   draw % 3 ? changed(start.nest, start.schedule, &seed) : start.schedule);
    }
}

static void release(void *argument) {
    Contender *contender = argument;
    rt_free_workspaces(&contender->table, &contender->workspaces);
    unload_image(&contender->loaded);
}

static void load(StageRace *race, TimedSchedule *timed, Contender *contender) {
    Compilation *compilation = &race->compilation;
    Context *context = compilation->context;
    race->scheduled->stages.items->candidates =
        (Candidates){timed->nest, LIST_OF(ScheduleList, &timed->schedule, 1)};
    const Plan *plan = lower_program(race->scheduled);
    defer(context, release, contender);
    compile_and_load(&contender->loaded, compilation, plan, &compilation->passes.target);
    contender->table = contender->loaded.image.run.table;
}

typedef struct {
    void *elements;
    size_t bytes;
} Allocation;

static void release_allocation(void *allocation) {
    rt_free(((Allocation *)allocation)->elements, ((Allocation *)allocation)->bytes);
}

static void *new_elements(Context *context, const Tensor *tensor) {
    Allocation *allocation = NEW(context, Allocation);
    allocation->bytes = (size_t)tensor_bytes(tensor);
    allocation->elements = rt_allocate(allocation->bytes);
    if (!allocation->elements)
        fail(context, FAULT_MEMORY, NULL, "out of memory");
    defer(context, release_allocation, allocation);
    for (int64_t i = 0; i < tensor->size; i++)
        store_scalar(tensor->type, allocation->elements, i,
                     is_float(tensor->type) ? (Scalar){.real = (double)(i * 7919 % 1009) / 505 - 1}
                                            : (Scalar){.integer = i});
    return allocation->elements;
}

// The first runs only fill the caches; a victim cache takes more than one.
static double take_turn(Contender *contender, const RtCall *call) {
    for (int i = 0; i < WARM_RUNS; i++)
        rt_run(&contender->table, &contender->workspaces, call);
    double start = rt_seconds(), now = start;
    int runs = 0;
    for (int batch = 1; now - start < TURN_SECONDS; batch *= 2, now = rt_seconds())
        for (int i = 0; i < batch; i++, runs++)
            rt_run(&contender->table, &contender->workspaces, call);
    return (now - start) / runs;
}

static void time_stage(void *argument) {
    const Request *request = argument;
    Context *context = request->context;
    StageRace *race = new_race(context, request->source, NULL, request->threads, &FITTED_COSTS);
    if (!race)
        return;
    choose_schedules(request, race);

    const Program *program = race->compilation.program;
    const void **inputs = NEW_ARRAY(context, const void *, program->inputs.count);
    for (int i = 0; i < program->inputs.count; i++) {
        Tensor *input = program->inputs.items[i];
        inputs[i] = new_elements(context, input);
        input->data = input->is_constant ? inputs[i] : NULL;
    }
    void *output = new_elements(context, program->outputs.items[0]);
    int count = race->timed.count;
    Contender *contenders = NEW_ARRAY(context, Contender, count);
    for (int i = 0; i < count; i++)
        load(race, &race->timed.items[i], &contenders[i]);

    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < count; i++)
            PUSH(context, contenders[i].seconds,
                 take_turn(&contenders[i], &(RtCall){.inputs = inputs, .outputs = &output}));
    for (int i = 0; i < count; i++) {
        SORT_BY(context, contenders[i].seconds, seconds, *seconds);
        race->timed.items[i].cycles = contenders[i].seconds.items[ROUNDS / 2] * 1e9 *
                                      race->compilation.passes.target.core.gigahertz;
    }
    print_race(race);
}

static void collect(void *argument) {
    const Invocation *invocation = argument;
    char **arguments = invocation->arguments;
    if (!arguments[0] || !arguments[1] || !arguments[2])
        fail(invocation->context, FAULT_INPUT, NULL, "usage: STAGES THREADS SCHEDULES");
    char *rest =
        format(invocation->context, "%s", read_file(invocation->context, arguments[0]).chars);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (!*line || *line == '#')
            continue;
        Request request = {context_new(), line, (int)strtol(arguments[1], NULL, 10),
                           (int)strtol(arguments[2], NULL, 10)};
        const Fault *fault = attempt(request.context, time_stage, &request);
        if (fault)
            fail(invocation->context, fault->kind, line, "%s", fault->message);
        context_free(request.context);
        (void)fflush(stdout);
    }
}

int main(int count, char **argv) {
    (void)count;
    return run_tool(collect, argv);
}
