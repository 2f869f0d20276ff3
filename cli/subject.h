// A subject is a file, read as the command line says, with the values of its inputs.
#ifndef TEXC_CLI_SUBJECT_H
#define TEXC_CLI_SUBJECT_H

#include "cli/arguments.h"
#include "cli/array.h"
#include "cli/progress.h"

typedef struct {
    Array array;        // without data until it is made
    const char *source; // a pattern or a path; NULL if the command line has none, for random
    bool is_constant;
} Input;

typedef struct {
    Scope *scope;
    const Arguments *arguments;
    const char *path; // for messages
    texc_options *options;
    texc_program *program;
    Progress *progress;
    double load_seconds;
    int input_count, output_count;
    Input *inputs;
    const void **input_data;
    // For each --output:
    const char **saved_paths;
    int *saved_outputs;
} Subject;

// A kernel with buffers to run it on.
typedef struct {
    const Subject *subject;
    texc_kernel *kernel;
    double compile_seconds; // from the file to callable code, without packing constants
    Array *outputs;
    void **output_data;
} Compiled;

Subject *subject_load(Scope *scope, const Arguments *arguments, const char *path);
// Makes the values of the constant inputs and gives them to the options.
void subject_bind_constants(Subject *subject);
// Also makes the inputs.
Compiled *subject_compile(Subject *subject);
// What the compiler makes of it before scheduling, with no input taken to be constant.
const texc_program *subject_simplify(const Subject *subject);
// One more set of outputs, and in `data` the list of their buffers.
Array *subject_new_outputs(Subject *subject, void ***data);
// These report, and free, an error of the library's.
_Noreturn void fail_in_file(Scope *scope, const char *path, texc_error *error);
_Noreturn void subject_fail(const Subject *subject, texc_error *error);

// Takes a Compiled, as a stopwatch's call.
void compiled_run(void *compiled);

#endif
