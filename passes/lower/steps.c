// Turns each scheduled stage into a step of the plan.
#include <ctype.h>
#include <math.h>

#include "passes/estimates.h"
#include "passes/lower/lower.h"

static const char *function_name(const Planner *planner, const char *label) {
    char *name = format(planner->context, "stage%d_%.60s", planner->plan->functions.count, label);
    for (char *letter = name; *letter; letter++)
        if (!isascii(*letter) || !isalnum(*letter))
            *letter = '_';
    return name;
}

static int add_function(Planner *planner, Function *function, const char *label) {
    const void *key = finish_function(planner, function);
    int *position = map_get(&planner->functions, key);
    if (!position) {
        position = duplicate(planner->context, &planner->plan->functions.count, 1, sizeof(int));
        map_put(planner->context, &planner->functions, key, position);
        function->name = function_name(planner, label);
        PUSH(planner->context, planner->plan->functions, function);
    }
    return *position;
}

// The kernel outlives its caller's constants, so it copies those that no pack has copied.
static Tensor *keep_constant(Planner *planner, Tensor *tensor) {
    Context *context = planner->context;
    Tensor *kept = map_get(&planner->kept, tensor);
    if (kept || !tensor->is_constant || !(tensor->is_input || tensor->data))
        return kept ? kept : tensor;

    const Var *element = var_new(context, "i", tensor->size, 0);
    IndexList subscripts =
        index_unflatten(context, index_var(context, element), tensor->shape, tensor->rank);
    Stage *copy = stage_new(context, format(context, "%s_kept", tensor->name),
                            LIST_OF(VarList, &element, 1), value_load(context, tensor, subscripts));
    copy->tensor->is_constant = true;
    plan_copy(planner, copy);
    map_put(context, &planner->kept, tensor, copy->tensor);
    return copy->tensor;
}

static const Schedule *schedule_of(const ScheduledStage *stage) {
    return &stage->candidates.schedules.items[stage->chosen];
}

// Lowering adds the steps of the schedule's packs first.
static Step make_step(Planner *planner, ScheduledStage scheduled, const Membership *membership) {
    Context *context = planner->context;
    Candidates candidates = scheduled.candidates;
    const Stage *stage = candidates.nest->stage;
    const Region *region = stage->region;
    const Schedule *schedule = schedule_of(&scheduled);
    Function *function = lower_function(planner, candidates.nest, schedule, membership);

    Step step = {
        .name = tensor_title(stage->tensor),
        .workers = (int)min64(region && !region->shares_steps ? region->workers : schedule->workers,
                              function->task->extent),
        .stage = planner->stage,
        .flops = stage_flops(context, stage) * (region ? var_points(region->blocks) : 1),
        .check = stage->tensor->failure ? stage->tensor : NULL,
    };
    const char *why_whole = map_get(&planner->scheduler.why_whole, stage->tensor);
    if (planner->scheduler.options->explain)
        step.explanation = format(context, "%s%s%s", explain_schedule(candidates, scheduled.chosen),
                                  why_whole ? "stored whole: " : "", why_whole ? why_whole : "");
    step.function = add_function(planner, function, step.name);
    bool is_setup = stage->tensor->is_constant;
    EACH (buffer, function->buffers) {
        Tensor *viewed = map_get(&planner->scheduler.views, *buffer),
               *tensor = viewed ? viewed : *buffer;
        PUSH(context, step.slots,
             (Slot){.tensor = is_setup ? tensor : keep_constant(planner, tensor)});
    }

    Plan *plan = planner->plan;
    plan->workers = (int)max64(plan->workers, step.workers);
    plan->scratch_bytes = max64(plan->scratch_bytes, function->scratch_bytes);
    return step;
}

static StepList *steps_for(const Planner *planner, const Stage *stage) {
    return stage->tensor->is_constant ? &planner->plan->setup : &planner->plan->steps;
}

static void add_step(Planner *planner, ScheduledStage scheduled) {
    Step step = make_step(planner, scheduled, NULL);
    PUSH(planner->context, *steps_for(planner, scheduled.stage), step);
}

// The members that take long enough prefetch the next block, each in proportion to its time.
static Share *share_lookahead(Context *context, const ScheduledStage *members, int count) {
    enum { TOO_SHORT = 8 }; // times less than the longest
    Share *shares = NEW_ARRAY(context, Share, count);
    double longest = 0, all = 0;
    for (int i = 0; i < count; i++)
        longest = fmax(longest, schedule_of(&members[i])->cycles);
    for (int i = 0; i < count; i++) {
        double cycles = schedule_of(&members[i])->cycles;
        all += shares[i].size = cycles < longest / TOO_SHORT ? 0 : cycles;
    }
    for (int i = 0; i < count; i++)
        shares[i] =
            (Share){i > 0 ? shares[i - 1].start + shares[i - 1].size : 0, shares[i].size / all};
    return shares;
}

// Members read after other blocks have stored results, and so does the root if blocks take turns.
static TensorList find_late_reads(Context *context, StageList members, int64_t turns) {
    TensorList late = {0};
    PUSH_ALL(context, late, members.items[0]->region->late_reads);
    for (int i = 0; i < members.count - (turns <= 1); i++) {
        TensorList reads = stage_reads(context, members.items[i]);
        PUSH_ALL(context, late, reads);
    }
    return late;
}

// The copies that its members need come before them all.
static void add_region(Planner *planner, const ScheduledProgram *scheduled) {
    Context *context = planner->context;
    const ScheduledStage *first = &scheduled->stages.items[planner->stage];
    const Region *region = first->stage->region;
    StageList members = {0};
    for (int i = 0;
         planner->stage + i < scheduled->stages.count && first[i].stage->region == region; i++)
        PUSH(context, members, (Stage *)first[i].stage);
    // A lone member has no one to wait for, so its own code goes through the steps.
    bool takes_turns = members.count > 1 || region->shares_steps;
    Membership membership = {.task_loops = region->blocks.count +
                                           (takes_turns ? region->shares_steps : -region->serial)};
    membership.local_bytes = place_locals(context, members, &membership.locals);
    const ScheduledStage *root = &first[members.count - 1];
    if (streams_stores(root->candidates.nest, schedule_of(root)))
        membership.streamed = root->stage->tensor;
    Share *shares = share_lookahead(context, first, members.count);
    StepList steps = {0};
    for (int i = 0; i < members.count; i++, planner->stage++) {
        membership.lookahead = shares[i];
        PUSH(context, steps, make_step(planner, first[i], &membership));
    }
    Step *head = steps.items;
    head->region_steps = steps.count;
    head->turns = takes_turns ? (int64_t)var_points(serial_vars(region)) : 1;
    head->shares_turns = region->shares_steps;
    head->late_reads = find_late_reads(context, members, head->turns);
    if (planner->scheduler.options->explain)
        head->region_explanation = explain_region(context, region, membership.local_bytes);
    PUSH_ALL(context, *steps_for(planner, first->stage), steps);
}

void plan_copy(Planner *planner, const Stage *stage) {
    if (var_points(stage->vars) > 0)
        add_step(planner, (ScheduledStage){stage, schedule_stage(&planner->scheduler, stage), 0});
}

Plan *lower_program(const ScheduledProgram *scheduled) {
    const Program *program = scheduled->scheduler.program;
    Plan *plan = NEW(program->context, Plan);
    *plan = (Plan){.workers = 1};
    Planner planner = {.program = program,
                       .context = program->context,
                       .plan = plan,
                       .scheduler = scheduled->scheduler};
    while (planner.stage < scheduled->stages.count) {
        ScheduledStage next = scheduled->stages.items[planner.stage];
        if (next.stage->region) {
            add_region(&planner, scheduled);
        } else {
            add_step(&planner, next);
            planner.stage++;
        }
    }
    plan_memory(program, plan);
    return plan;
}
