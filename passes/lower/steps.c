// Turns each stage into a step of the plan.
#include <ctype.h>

#include "passes/analysis.h"
#include "passes/lower/lower.h"

static const char *function_name(const Planner *planner, const char *label) {
    char *name = format(planner->context, "stage%d_%.60s", planner->plan->functions.count, label);
    for (char *letter = name; *letter; letter++)
        if (!isascii(*letter) || !isalnum(*letter))
            *letter = '_';
    return name;
}

static int add_function(Planner *planner, Function *function, const char *label) {
    const void *signature = finish_function(planner, function);
    int *position = map_get(&planner->functions, signature);
    if (!position) {
        position = duplicate(planner->context, &planner->plan->functions.count, 1, sizeof(int));
        map_put(planner->context, &planner->functions, signature, position);
        function->name = function_name(planner, label);
        PUSH(planner->context, planner->plan->functions, function);
    }
    return *position;
}

// The kernel outlives its caller's constants, so those that no pack has copied are copied as they
// are.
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

// Lowering adds the steps of the schedule's packs first.
static void add_step(Planner *planner, Candidates candidates, int chosen) {
    Context *context = planner->context;
    const Stage *stage = candidates.nest->stage;
    const Schedule *schedule = &candidates.schedules.items[chosen];
    Function *function = NEW(context, Function);
    lower_function(planner, candidates.nest, schedule, function);

    Step step = {
        .name = tensor_title(stage->tensor),
        .workers = (int)min64(schedule->workers, function->task->extent),
        .choice = planner->scheduled - 1,
        .flops = stage_flops(planner->program, stage),
        .explanation = planner->options->explain ? explain_schedule(candidates, chosen) : NULL,
    };
    step.function = add_function(planner, function, step.name);
    bool is_setup = stage->tensor->is_constant;
    EACH (buffer, function->buffers)
        PUSH(context, step.slots,
             (Slot){.tensor = is_setup ? *buffer : keep_constant(planner, *buffer)});

    Plan *plan = planner->plan;
    plan->workers = (int)max64(plan->workers, step.workers);
    plan->scratch_bytes = max64(plan->scratch_bytes, function->scratch_bytes);
    StepList *steps = is_setup ? &plan->setup : &plan->steps;
    PUSH(context, *steps, step);
}

static void plan_stage(Planner *planner, const Stage *stage, ScheduleChooser *choose) {
    const PassOptions *options = planner->options;
    if (var_points(stage->vars) == 0)
        return;
    Role role = stage->tensor->is_constant ? ROLE_SETUP : ROLE_STEP;
    Candidates candidates = schedule_stage(&planner->scheduler, stage, role);
    int chosen = 0;
    if (choose && role == ROLE_STEP) {
        candidates.schedules = find_schedules_to_time(candidates.nest, options->threads);
        chosen = choose(options->choose_state, planner->scheduled++, candidates.schedules.count);
    }
    add_step(planner, candidates, chosen);
}

void plan_copy(Planner *planner, const Stage *stage) {
    plan_stage(planner, stage, NULL);
}

Plan *lower_program(const Program *program, const PassOptions *options) {
    Plan *plan = NEW(program->context, Plan);
    *plan = (Plan){.type = program->type, .workers = 1};
    Planner planner = {.program = program,
                       .options = options,
                       .context = program->context,
                       .plan = plan,
                       .scheduler = scheduler_for(program, options)};
    EACH (stage, program->stages)
        plan_stage(&planner, *stage, options->choose);
    plan_memory(program, plan);
    return plan;
}
