// Turns each stage into a step of the plan.
#include <ctype.h>

#include "passes/analysis.h"
#include "passes/lower/lower.h"
#include "passes/rewrites.h"

// In m + 4*w, outputs share their loads only with those 4 apart. Splitting m makes those
// neighbours.
static bool split_dilated_output(const Program *program, const Nest *nest, Stage *stage) {
    EACH (access, nest->accesses) {
        if (!access->windowed)
            continue;
        EACH (subscript, padded_load(access->operand)->indices) {
            VarSet vars = window_of(nest, *subscript).vars;
            if (__builtin_popcount(vars) != 2 || __builtin_ctz(vars) >= nest->outputs)
                continue;
            const Var *output = nest->vars.items[__builtin_ctz(vars)],
                      *tap = nest->vars.items[__builtin_ctz(vars & (vars - 1))];
            int64_t dilation =
                abs64(index_coefficient(*subscript, tap) / index_coefficient(*subscript, output));
            if (dilation > 1 && output->extent % dilation == 0 && nest->vars.count < MAX_RANK) {
                split_var(program, stage, output, dilation);
                return true;
            }
        }
    }
    return false;
}

ScheduleList schedule_stage(Planner *planner, Stage *stage, Role role, Nest *nest) {
    const Program *program = planner->program;
    const PassOptions *options = planner->options;
    simplify_stage(program, stage);
    join_contiguous_loops(program, stage);
    *nest = nest_of(program, stage, &options->target);
    nest->has_cold_constants = planner->constant_bytes > (double)options->target.cache_bytes[1];
    int threads = role == ROLE_STEP ? options->threads : 1;
    ScheduleList schedules = {0};
    if (options->random_schedules)
        PUSH(planner->context, schedules, random_schedule(nest, role, threads, &planner->seed));
    else
        schedules = find_schedules(nest, role, threads);

    Stage *split = duplicate(planner->context, stage, 1, sizeof *stage);
    if (!split_dilated_output(program, nest, split))
        return schedules;
    Nest split_nest = nest_of(program, split, &options->target);
    split_nest.has_cold_constants = nest->has_cold_constants;
    ScheduleList others = find_schedules(&split_nest, role, threads);
    if (others.items[0].cycles >= schedules.items[0].cycles)
        return schedules;
    *nest = split_nest;
    return others;
}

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
    plan_stage(planner, copy);
    map_put(context, &planner->kept, tensor, copy->tensor);
    return copy->tensor;
}

void plan_stage(Planner *planner, Stage *stage) {
    Context *context = planner->context;
    const PassOptions *options = planner->options;
    const Tensor *tensor = stage->tensor;
    if (var_points(stage->vars) == 0)
        return;

    Nest *nest = NEW(context, Nest);
    ScheduleList candidates =
        schedule_stage(planner, stage, tensor->is_constant ? ROLE_SETUP : ROLE_STEP, nest);
    int chosen = 0;
    if (options->choose && !tensor->is_constant && !planner->is_packing) {
        candidates = find_schedules_to_time(nest, options->threads);
        chosen = options->choose(options->choose_state, planner->scheduled++, candidates.count);
    }
    const Schedule *schedule = &candidates.items[chosen];

    bool was_packing = planner->is_packing;
    planner->is_packing = true;
    Function *function = NEW(context, Function);
    lower_function(planner, nest, schedule, function);
    planner->is_packing = was_packing;

    Step step = {
        .name = tensor->label ? tensor->label : tensor->name,
        .workers = (int)min64(schedule->workers, function->task->extent),
        .choice = planner->scheduled - 1,
        .flops = stage_flops(planner->program, stage),
        .cycles = schedule->cycles,
        .explanation = explain_schedule(nest, candidates, chosen),
    };
    step.function = add_function(planner, function, step.name);
    EACH (buffer, function->buffers)
        PUSH(context, step.slots,
             (Slot){.tensor = tensor->is_constant ? *buffer : keep_constant(planner, *buffer)});

    Plan *plan = planner->plan;
    plan->workers = (int)max64(plan->workers, step.workers);
    plan->scratch_bytes = max64(plan->scratch_bytes, function->scratch_bytes);
    if (tensor->is_constant)
        PUSH(context, plan->setup, step);
    else
        PUSH(context, plan->steps, step);
}

static double count_constant_bytes(const Program *program) {
    double elements = 0;
    EACH (stage, program->stages) {
        TensorList reads = stage_reads(program->context, *stage);
        EACH (tensor, reads)
            elements += (*tensor)->is_constant && !(*stage)->tensor->is_constant
                            ? (double)(*tensor)->size
                            : 0;
    }
    return elements * type_size(program->type);
}

Plan *lower_program(const Program *program, const PassOptions *options) {
    Plan *plan = NEW(program->context, Plan);
    *plan = (Plan){.type = program->type, .workers = 1};
    Planner planner = {.program = program,
                       .options = options,
                       .context = program->context,
                       .plan = plan,
                       .constant_bytes = count_constant_bytes(program),
                       .seed = options->random_schedules};
    EACH (stage, program->stages)
        plan_stage(&planner, *stage);
    plan_memory(program, plan);
    return plan;
}
