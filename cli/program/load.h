// Loads a program from a file, with the options, inputs and outputs that the command line gives.
#ifndef TEXC_CLI_PROGRAM_LOAD_H
#define TEXC_CLI_PROGRAM_LOAD_H

#include "cli/arguments.h"
#include "cli/io/library.h"
#include "cli/io/progress.h"
#include "cli/program/domain.h"

typedef struct {
    Array array;        // without data until it is made
    const char *source; // a pattern or a path; NULL if the command line has none, for random
    bool is_constant;
    Domain domain;
} Input;

typedef struct {
    double predicted_ms, measured_ms;
    int kept_stages;
} TuningResult;

typedef struct {
    Context *context;
    const Arguments *arguments;
    const char *path; // for messages
    texc_options *options;
    texc_program *program;
    ProgressBar *progress;
    double load_seconds;
    bool is_all_f64; // none of its floats is narrower
    int input_count, output_count;
    Input *inputs;
    const void **input_data;
    // From settle_schedule:
    const char *schedule;
    LIST(TuningResult) trials;
    double schedule_seconds;
    double cached_tuning_seconds; // what those had been, if the schedule is from the cache
    // For each --output:
    Words saved_paths;
    int *saved_outputs;
} ProgramFile;

ProgramFile *load_program(Context *context, const Arguments *arguments, const char *path);
// Whether the command line leaves its values to chance.
bool input_is_random(const Input *input);
// Fails if the command line does not say where an input's values come from.
void require_input_values(const ProgramFile *file, bool only_constants);
// What the compiler makes of it before scheduling. Without options, no input is taken as constant.
texc_program *simplify_program_file(const ProgramFile *file, const texc_options *options);
// Fails with the library's error, if there is one. Takes the progress bar down either way.
void check_error(const ProgramFile *file, texc_error *error);

#endif
