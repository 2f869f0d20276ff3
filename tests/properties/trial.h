// Compiles a program, runs it, and compares it with the reference interpreter.
#ifndef TEXC_TESTS_PROPERTIES_TRIAL_H
#define TEXC_TESTS_PROPERTIES_TRIAL_H

#include "ir/program.h"

typedef enum {
    MACHINE_HOST,
    MACHINE_BASELINE,    // the architecture's oldest vectors
    MACHINE_WIDE,        // 64-byte vectors and mask registers, which LLVM splits to fit the host
    MACHINE_TINY_CACHES, // so that small programs are blocked
    MACHINE_COUNT,
} Machine;

// Zero is the plainest choice for each.
typedef struct {
    Machine machine;
    int extra_threads;
    bool as_written, fast_math;
    bool embeds_constants; // they come with the program, as a model's weights do
    uint64_t random_schedules;
} Settings;

typedef enum { PASSED, UNCHECKABLE, WRONG_VALUE, FAULTED, CRASHED } Outcome;

typedef struct {
    Outcome outcome;
    const char *phase; // a literal, so that it is the same in the parent process
    char detail[512];
} Verdict;

// Works in a child process, so that a crash or an endless loop is only one more outcome.
Verdict try_program(const Program *program, Settings settings);

// Removes all it can from a failing program and its settings, while it fails in the same way.
const Program *shrink(const Program *program, Settings *settings, Verdict *verdict);
const char *describe_failure(const Program *program, Settings settings, const Verdict *verdict);

#endif
