#include "tests/properties/settings.h"

#include <inttypes.h>
#include <string.h>

#include "codegen/codegen.h"
#include "passes/schedule/scheduler.h"

const char *machine_name(Machine machine) {
    static const char *const names[MACHINE_COUNT] = {
        "MACHINE_HOST",        "MACHINE_BASELINE", "MACHINE_WIDE", "MACHINE_NARROW",
        "MACHINE_TINY_CACHES", "MACHINE_KERNEL",   "MACHINE_NEON"};
    return names[machine];
}

const char *numbers_name(Numbers numbers) {
    static const char *const names[] = {"ALL_FINITE", "SOME_NAN", "SOME_INFINITE",
                                        "HOSTILE_INDICES"};
    return names[numbers];
}

const char *describe_settings(Context *context, Settings settings) {
    Text text = {0};
    append(context, &text, ".machine = %s", machine_name(settings.machine));
    if (settings.extra_threads)
        append(context, &text, ", .extra_threads = %d", settings.extra_threads);
    if (settings.random_schedules)
        append(context, &text, ", .random_schedules = %" PRIu64, settings.random_schedules);
    if (settings.random_regions)
        append(context, &text, ", .random_regions = %" PRIu64, settings.random_regions);
    if (settings.filter_form)
        append(context, &text, ", .filter_form = %d", settings.filter_form);
    if (settings.rewrites_eagerly)
        append(context, &text, ", .rewrites_eagerly = true");
    if (settings.candidate)
        append(context, &text, ", .candidate = %d", settings.candidate);
    if (settings.numbers)
        append(context, &text, ", .numbers = %s", numbers_name(settings.numbers));
    append(context, &text, "%s%s%s", settings.as_written ? ", .as_written = true" : "",
           settings.fast_math ? ", .fast_math = true" : "",
           settings.embeds_constants ? ", .embeds_constants = true" : "");
    return text.chars;
}

static Target target_of(Context *context, Machine machine) {
    Target target = target_named(context, NULL);
    if (machine == MACHINE_BASELINE && strstr(target.triple, "x86_64"))
        return target_named(context, "x86-64");
    if (machine == MACHINE_WIDE || machine == MACHINE_NARROW) {
        target.vector_bytes = machine == MACHINE_WIDE ? 64 : 16;
        target.registers = 32;
        target.has_masked_loads = target.has_mask_registers = machine == MACHINE_WIDE;
    }
    for (int level = 0; machine == MACHINE_TINY_CACHES && level < CACHE_LEVELS; level++)
        target.core.caches[level].bytes = (int64_t)1024 << 2 * level;
    return target;
}

PassOptions pass_options_of(Context *context, Settings settings) {
    return (PassOptions){.target = target_of(context, settings.machine),
                         .threads = 1 + settings.extra_threads,
                         .as_written = settings.as_written,
                         .fast_math = settings.fast_math,
                         .testing = {.verifies_each_pass = true,
                                     .rewrites_eagerly = settings.rewrites_eagerly,
                                     .filter_form = settings.filter_form,
                                     .region_seed = settings.random_regions,
                                     .schedule_seed = settings.random_schedules}};
}

Plan *plan_with_candidate(Program *program, const PassOptions *options, int candidate) {
    ScheduledProgram *scheduled = schedule_program(program, options);
    if (candidate) {
        add_schedules_to_time(scheduled);
        EACH (stage, scheduled->stages)
            stage->chosen = candidate++ % stage->candidates.schedules.count;
    }
    return lower_program(scheduled);
}
