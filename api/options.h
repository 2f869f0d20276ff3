// Options as they were set, and as the other folders want them.
#ifndef TEXC_API_OPTIONS_H
#define TEXC_API_OPTIONS_H

#include "api/texc.h"
#include "frontend/frontend.h"
#include "passes/passes.h"

// What is said about one input.
typedef struct InputOption {
    struct InputOption *next;
    char *name;
    bool has_shape, is_constant;
    int rank;
    int64_t shape[MAX_RANK];
    const void *data;
} InputOption;

struct texc_options {
    Fault mistake; // the first; its kind is 0 until there is one
    bool has_type;
    ElementType type;
    char *mapping, *cpu;
    InputOption *inputs;
    int threads;
    bool fast_math, as_written, perf_map;
    double tune_seconds;
    texc_progress *progress;
    void *progress_state;
};

// The defaults for NULL. Fails if a setter was given a bad value.
const texc_options *checked_options(Context *context, const texc_options *options);

// These take checked options.
ReadOptions read_options(Context *context, const texc_options *options);
PassOptions pass_options(Context *context, const texc_options *options);
// Tells the progress function, if there is one. False if the work is to stop.
bool report_progress(const texc_options *options, const char *activity, int64_t done,
                     int64_t total);

#endif
