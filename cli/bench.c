// texc bench: time a program.
#include <stdio.h>

#include "cli/commands.h"
#include "cli/profile.h"
#include "cli/text.h"
#include "cli/timing.h"

static Status bench(Scope *scope, const Arguments *arguments) {
    Compiled *compiled =
        subject_compile(subject_load(scope, arguments, arguments->operands.items[0]));
    double seconds = arguments->time > 0 ? arguments->time : 1;
    Stopwatch watch = {.call = compiled_run, .state = compiled};
    stopwatch_warm_up(&watch, seconds / 10);
    stopwatch_measure(scope, &watch, seconds);
    Timing timing = stopwatch_read(&watch);
    double gflops = texc_kernel_flops(compiled->kernel) / timing.median * 1e-9;
    if (!arguments->json) {
        printf("compile %s, median %s, %.1f GFLOP/s\n",
               seconds_text(scope, compiled->compile_seconds), seconds_text(scope, timing.median),
               gflops);
        if (arguments->profile)
            print_profile(scope, measure_profile(scope, compiled));
        return STATUS_OK;
    }
    Json json = {0};
    json_open(&json, NULL, '{');
    json_number(&json, "compile_ms", compiled->compile_seconds * 1e3);
    json_number(&json, "median_ms", timing.median * 1e3);
    json_number(&json, "min_ms", timing.least * 1e3);
    json_number(&json, "gflops", gflops);
    json_close(&json, '}');
    return STATUS_OK;
}

const Command bench_command = {
    .name = "bench",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .groups = TAKES_PROGRAM | TAKES_RUNNING | TAKES_CHECK | TAKES_JSON | TAKES_TIMING,
    .summary = "Time a program",
    .examples = "  texc bench conv.tx --const K\n",
    .run = bench,
};
