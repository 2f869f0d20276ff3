#include "passes/schedule/scheduler.h"

#include <math.h>

#include "passes/analysis.h"
#include "passes/region/group.h"
#include "passes/schedule/search.h"

static double constant_bytes_read(const Program *program) {
    double bytes = 0;
    EACH (stage, program->stages) {
        if ((*stage)->tensor->is_constant)
            continue;
        TensorList reads = stage_reads(program->context, *stage);
        EACH (tensor, reads)
            bytes += (*tensor)->is_constant ? (double)tensor_bytes(*tensor) : 0;
    }
    return bytes;
}

Scheduler scheduler_for(const Program *program, const PassOptions *options) {
    Nest setting = {
        .context = program->context,
        .target = &options->target,
        .costs = &FITTED_COSTS,
        .constant_bytes = constant_bytes_read(program),
        .choices = &NO_CHOICES,
        .threads = 1,
        .element_bytes = type_size(compute_type(program->type)), // for estimates without a stage
    };
    double interface_bytes = 0;
    EACH (input, program->inputs)
        interface_bytes += (*input)->is_constant ? 0 : (double)tensor_bytes(*input);
    EACH (output, program->outputs)
        interface_bytes += (double)tensor_bytes(*output);
    return (Scheduler){program, options, setting, interface_bytes,
                       .seed = options->testing.schedule_seed};
}

static Candidates schedule_nest(Scheduler *scheduler, const Nest *nest) {
    if (!scheduler->options->testing.schedule_seed)
        return (Candidates){nest, find_schedules(nest)};
    Candidates drawn = {.nest = nest};
    PUSH(nest->context, drawn.schedules, random_schedule(nest, &scheduler->seed));
    return drawn;
}

static Candidates prefer_common_layout(const Nest *nest, Candidates best) {
    const double most_slowdown = 1.5;
    const Nest *common = with_common_layout(nest);
    if (!common)
        return best;
    ScheduleList found = find_schedules(common);
    bool will_do = has_short_chains(common, found.items) &&
                   found.items[0].cycles <= most_slowdown * best.schedules.items[0].cycles;
    return will_do ? (Candidates){common, found} : best;
}

Candidates schedule_stage(Scheduler *scheduler, const Stage *stage) {
    NestList nests = nests_of(scheduler, stage);
    Candidates best = schedule_nest(scheduler, nests.items[0]);
    for (int i = 1; i < nests.count; i++) {
        Candidates next = schedule_nest(scheduler, nests.items[i]);
        if (next.schedules.items[0].cycles < best.schedules.items[0].cycles)
            best = next;
    }
    bool is_shared = best.nest->role == ROLE_STEP && scheduler->options->shares_constants;
    return is_shared ? prefer_common_layout(nests.items[0], best) : best;
}

Candidates schedule_pack(Scheduler *scheduler, const Stage *stage, const Nest *reader) {
    Nest setting = scheduler->setting;
    setting.role = ROLE_PACK;
    setting.lanes = reader->lanes;
    return schedule_nest(scheduler, joined_nest(scheduler, setting, stage));
}

ScheduledProgram *start_scheduling(const Program *program, const PassOptions *options) {
    ScheduledProgram *scheduled = NEW(program->context, ScheduledProgram);
    Map views = {0};
    scheduled->scheduler = scheduler_for(with_dot_products(program, options, &views), options);
    scheduled->scheduler.views = views;
    return scheduled;
}

void schedule_stages(ScheduledProgram *scheduled, const RegionChoices *regions) {
    Scheduler *scheduler = &scheduled->scheduler;
    StageList stages = form_regions(scheduler, regions);
    EACH (stage, stages)
        if (var_points((*stage)->vars) > 0)
            PUSH(scheduler->setting.context, scheduled->stages,
                 {*stage, schedule_stage(scheduler, *stage), 0});
}

void add_schedules_to_time(ScheduledProgram *scheduled) {
    EACH (stage, scheduled->stages)
        if (stage->candidates.nest->role == ROLE_STEP)
            stage->candidates.schedules = find_schedules_to_time(stage->candidates.nest);
        else
            stage->candidates.schedules.count = 1;
}

// What a stage that is not constant adds to a run. A member's schedule is that of one block.
static double cycles_in_run(const Stage *stage, const Schedule *schedule) {
    const Region *region = stage->region;
    if (!region)
        return schedule->cycles;
    return schedule->cycles * ceil(var_points(region->blocks) / region->workers) +
           (region->choice && stage != region->root ? 0 : region->traffic_cycles);
}

double predicted_cycles(Scheduler scheduler, StageList stages) {
    Program part = *scheduler.program;
    part.stages = stages;
    scheduler.program = &part;
    stages = form_regions(&scheduler, NULL);
    double cycles = 0;
    EACH (stage, stages)
        if (!(*stage)->tensor->is_constant)
            cycles += cycles_in_run(*stage, schedule_stage(&scheduler, *stage).schedules.items);
    return cycles;
}

double predicted_seconds(const ScheduledProgram *scheduled) {
    double cycles = 0;
    EACH (each, scheduled->stages)
        if (!each->stage->tensor->is_constant)
            cycles += cycles_in_run(each->stage, &each->candidates.schedules.items[each->chosen]);
    return cycles / (scheduled->scheduler.options->target.core.gigahertz * 1e9);
}
