// The whole compiler, from a program as it was written to loops.
#include <string.h>

#include "ir/print.h"
#include "ir/verify.h"
#include "passes/lower/lower.h"
#include "passes/rewrites.h"

typedef struct {
    Program *program;
    Text *trace;
    Text last_shown;
} Pipeline;

static void show(Pipeline *pipeline, const char *title) {
    if (!pipeline->trace)
        return;
    Text text = {0};
    print_program(pipeline->program, &text);
    if (title &&
        (!pipeline->last_shown.chars || strcmp(text.chars, pipeline->last_shown.chars) != 0))
        append(pipeline->program->context, pipeline->trace, "%s# %s\n%s",
               pipeline->trace->length > 0 ? "\n" : "", title, text.chars);
    pipeline->last_shown = text;
}

static void run(Pipeline *pipeline, void (*pass)(Program *), const char *title) {
    pass(pipeline->program);
    show(pipeline, title);
}

void simplify_program(Program *program, const PassOptions *options) {
    Pipeline *pipeline = &(Pipeline){.program = program, .trace = options->trace};
    run(pipeline, program_prune, "as written");
    run(pipeline, lift_reductions, "lift reductions");
    run(pipeline, check_bounds, "check bounds");
    run(pipeline, simplify_stages, "simplify indices");
    run(pipeline, hoist_constants, "hoist constants");
    if (!options->as_written) {
        run(pipeline, inline_views, "inline views");
        run(pipeline, merge_sums, "merge sums");
        run(pipeline, factor_products, "factor products");
        run(pipeline, hoist_constants, "hoist constants");
        run(pipeline, fuse_stages, "fuse stages");
    }
    run(pipeline, reshape_loops, "reshape loops");
    verify_program(program);
}

Plan *plan_program(Program *program, const PassOptions *options) {
    Pipeline *pipeline = &(Pipeline){.program = program, .trace = options->trace};
    show(pipeline, NULL);
    if (!options->as_written)
        run(pipeline, choose_layouts, "choose layouts");
    if (options->fast_math && !options->as_written)
        apply_minimal_filtering(program, options);
    show(pipeline, "minimal filtering");
    share_reductions(program, options);
    show(pipeline, "share reductions");
    verify_program(program);
    if (!options->as_written)
        run(pipeline, concatenate_in_place, "concatenate in place");

    Plan *plan = NEW(program->context, Plan);
    *plan = (Plan){.type = program->type, .workers = 1};
    Planner planner = {.program = program,
                       .options = options,
                       .context = program->context,
                       .plan = plan,
                       .seed = options->random_schedules};
    EACH (stage, program->stages)
        plan_stage(&planner, *stage);
    plan_memory(program, plan);
    return plan;
}
