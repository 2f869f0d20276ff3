// The whole compiler, from a program as it was written to loops.
#include <string.h>

#include "ir/print/print.h"
#include "ir/recurrence.h"
#include "ir/verify.h"
#include "passes/rewrites.h"
#include "passes/schedule/scheduler.h"

// The reasons to skip a pass.
enum { NEVER = 0, AS_WRITTEN = 1, PRECISE = 2, NO_FMA = 4, BF16 = 8 };

typedef struct {
    const char *name;
    Invariants needs, leaves; // see ir/verify.h
    int skipped;
    void (*run)(Program *);
    void (*run_with)(Program *, const PassOptions *);
} Pass;

// Most passes need and keep these.
enum { LOWERABLE = ORDERED | LIFTED | SAFE, CHECKED = LOWERABLE | UNSPLIT };

// clang-format off
static const Pass simplifying[] = {
    // name                    needs           leaves          skipped
    {"as written",             PLAIN,          PLAIN,          NEVER,      .run = program_prune},
    {"order recurrences",      PLAIN,          PLAIN,          NEVER,      .run = order_recurrences},
    {"check data",             PLAIN,          PLAIN,          NEVER,      .run = check_data},
    {"expand argmax",          PLAIN,          PLAIN,          NEVER,      .run = expand_argmax},
    {"lift reductions",        PLAIN,          PLAIN | LIFTED, NEVER,      .run = lift_reductions},
    {"shorten formulas",       PLAIN | LIFTED, PLAIN | LIFTED, NEVER,      .run = shorten_formulas},
    {"check bounds",           PLAIN | LIFTED, CHECKED,        NEVER,      .run = check_bounds},
    {"simplify indices",       CHECKED,        CHECKED,        NEVER,      .run = simplify_stages},
    {"recover indices",        CHECKED,        CHECKED,        AS_WRITTEN, .run = recover_indices},
    {"expand powers",          CHECKED,        CHECKED,        NEVER,      .run = expand_powers},
    {"merge equal reductions", CHECKED,        CHECKED,        NEVER,      .run = merge_equal_reductions},
    {"factor scales",          CHECKED,        CHECKED,        AS_WRITTEN, .run = factor_scales},
    {"hoist constants",        CHECKED,        CHECKED,        NEVER,      .run = hoist_constants},
    {"contract products",      CHECKED,        CHECKED,        NO_FMA,     .run = contract_products},
    {"inline views",           CHECKED,        CHECKED,        AS_WRITTEN, .run = inline_views},
    {"merge sums",             CHECKED,        CHECKED,        AS_WRITTEN, .run = merge_sums},
    {"reroll sums",            CHECKED,        CHECKED,        AS_WRITTEN, .run = reroll_sums},
    {"factor products",        CHECKED,        CHECKED,        AS_WRITTEN, .run_with = factor_products},
    {"hoist constants",        CHECKED,        CHECKED,        AS_WRITTEN, .run = hoist_constants},
    {"write out boxes",        CHECKED,        CHECKED,        AS_WRITTEN, .run = write_out_boxes},
    {"spread masks",           CHECKED,        CHECKED,        AS_WRITTEN, .run = spread_masks},
    {"factor triangles",       CHECKED,        CHECKED,        AS_WRITTEN, .run = factor_triangles},
    {"form scans",             CHECKED,        CHECKED,        NEVER,      .run_with = form_scans},
    {"restrict domains",       CHECKED,        CHECKED,        AS_WRITTEN, .run = restrict_domains},
    {"fuse stages",            CHECKED,        LOWERABLE,      AS_WRITTEN, .run = fuse_stages},
    {"reshape loops",          LOWERABLE,      LOWERABLE,      NEVER,      .run = reshape_loops},
    {"tabulate repeats",       LOWERABLE,      LOWERABLE,      AS_WRITTEN, .run_with = tabulate_repeats},
    {"restrict domains",       LOWERABLE,      LOWERABLE,      AS_WRITTEN, .run = restrict_domains},
    {0}};

static const Pass planning[] = {
    {"choose layouts",         LOWERABLE,      LOWERABLE,      AS_WRITTEN, .run = choose_layouts},
    {"minimal filtering",      LOWERABLE,      LOWERABLE,      AS_WRITTEN | PRECISE | BF16, .run_with = apply_minimal_filtering},
    {"spread broadcasts",      LOWERABLE,      LOWERABLE,      AS_WRITTEN, .run_with = spread_broadcasts},
    {"narrow tensors",         LOWERABLE,      LOWERABLE,      AS_WRITTEN, .run = narrow_tensors},
    {"form scatters",          LOWERABLE,      LOWERABLE,      NEVER,      .run_with = form_scatters},
    {"split reductions",       LOWERABLE,      LOWERABLE,      NEVER,      .run_with = split_reductions},
    {"order loops",            LOWERABLE,      LOWERABLE,      NEVER,      .run = order_loops},
    {"concatenate in place",   LOWERABLE,      LIFTED | SAFE,  AS_WRITTEN, .run = concatenate_in_place},
    {"form steps",             LIFTED | SAFE,  LIFTED | SAFE,  NEVER,      .run_with = form_steps},
    {0}};
// clang-format on

static int reasons_to_skip(const PassOptions *options) {
    return (options->as_written ? AS_WRITTEN : 0) | (options->fast_math ? 0 : PRECISE) |
           (options->target.has_fma ? 0 : NO_FMA) | (options->bf16_math ? BF16 : 0);
}

static const char *text_of(const Program *program) {
    Text text = {0};
    print_program(program, &text);
    return text.chars;
}

// Adds the program to the trace if it is the first there, or is not what it was `before`.
static void trace(const Program *program, const Pass *pass, const char *before, Text *text) {
    const char *after = text_of(program);
    if (pass == simplifying || strcmp(before, after) != 0)
        append(program->context, text, "%s# %s\n%s", text->length > 0 ? "\n" : "", pass->name,
               after);
}

static void run_passes(Program *program, const PassOptions *options, const Pass *passes) {
    Invariants holding = passes->needs;
    for (const Pass *pass = passes; pass->name; pass++) {
        if (pass->skipped & reasons_to_skip(options))
            continue;
        if (pass->needs & ~holding)
            fail(program->context, FAULT_INTERNAL, NULL, "'%s' is out of order", pass->name);
        const char *before = options->trace ? text_of(program) : NULL;
        if (pass->run)
            pass->run(program);
        else
            pass->run_with(program, options);
        gather_recurrences(program);
        holding = pass->leaves;
        if (options->trace)
            trace(program, pass, before, options->trace);
        if (options->testing.verifies_each_pass)
            verify_program(program, holding);
    }
    verify_program(program, holding);
}

void simplify_program(Program *program, const PassOptions *options) {
    run_passes(program, options, simplifying);
}

void prepare_program(Program *program, const PassOptions *options) {
    run_passes(program, options, planning);
}

ScheduledProgram *schedule_program(Program *program, const PassOptions *options) {
    prepare_program(program, options);
    ScheduledProgram *scheduled = start_scheduling(program, options);
    schedule_stages(scheduled, NULL);
    return scheduled;
}
