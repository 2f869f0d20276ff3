#include "codegen/codegen.h"
#include "tests/properties/estimate.h"
#include "tests/properties/seeds.h"
#include "tests/properties/trial.h"
#include "tests/test.h"

static Settings draw_settings(Draw *draw, const Program *program) {
    static const int extra_threads[] = {0, 0, 1, 2, 6};
    Settings settings = {.machine = (Machine)draw_between(draw, 0, MACHINE_COUNT - 1)};
    settings.extra_threads = DRAW_FROM(draw, extra_threads);
    settings.as_written = draw_chance(draw, 20);
    settings.fast_math = draw_chance(draw, 25) && !estimate_program(program).is_sensitive;
    settings.embeds_constants = draw_chance(draw, 25);
    settings.random_schedules = draw_chance(draw, 50) ? (uint64_t)draw_between(draw, 1, 9999) : 0;
    return settings;
}

static const char *agrees_with_the_interpreter(Draw *draw) {
    const Program *program = draw_program(draw);
    Settings settings = draw_settings(draw, program);
    Verdict verdict = try_program(program, settings);
    if (verdict.outcome == PASSED)
        return NULL;
    program = shrink(program, &settings, &verdict);
    return describe_failure(program, settings, &verdict);
}

TEST(compiled_programs_agree_with_the_interpreter) {
    target_named(context, NULL); // sets LLVM up once, rather than in every trial's process
    for_each_seed(agrees_with_the_interpreter, 120);
}
