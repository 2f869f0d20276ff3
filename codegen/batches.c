#include "codegen/batches.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/library.h"

// Each batch has a fixed cost, but small ones keep the threads evenly busy and the progress moving.
enum { MAX_THREADS = 16, MAX_BATCH_FUNCTIONS = 8, MIN_FUNCTIONS_PER_THREAD = 2 };

enum { HELPER_STACK_BYTES = 8 << 20 }; // the default may be too little for a deep expression

typedef struct Work Work;

typedef struct {
    const Work *work;
    int first, count;
    Context *context; // its own, since a context serves one thread; kept only for its fault
    const Fault *fault;
    Code object; // on the heap
} Batch;

struct Work {
    const Plan *plan;
    const Target *target;
    const char *prefix;
    LIST(Batch) batches;
    atomic_int next_batch, functions_done;
    atomic_bool is_stopped;
};

static void compile_batch(void *argument) {
    Batch *batch = argument;
    const Work *work = batch->work;
    Code code = generate_code(batch->context, work->plan, batch->first, batch->count, work->target,
                              work->prefix, CODE_OBJECT, NULL);
    char *copy = malloc(code.size + 1);
    if (!copy)
        fail(batch->context, FAULT_MEMORY, NULL, "out of memory while compiling");
    batch->object = (Code){memcpy(copy, code.bytes, code.size + 1), code.size};
}

// False when there is nothing more to do.
static bool take_batch(Work *work) {
    static const Fault no_memory = {FAULT_MEMORY, "", "out of memory while compiling"};
    int position = work->next_batch++;
    if (work->is_stopped || position >= work->batches.count)
        return false;
    Batch *batch = &work->batches.items[position];
    batch->context = context_new();
    batch->fault = batch->context ? attempt(batch->context, compile_batch, batch) : &no_memory;
    if (batch->fault) {
        work->is_stopped = true;
        return false;
    }
    context_free(batch->context);
    batch->context = NULL;
    work->functions_done += batch->count;
    return true;
}

static void *take_batches(void *work) {
    while (take_batch(work))
        continue;
    return NULL;
}

static void release_work(void *argument) {
    Work *work = argument;
    EACH (batch, work->batches) {
        context_free(batch->context);
        free((void *)batch->object.bytes);
    }
}

static void report_progress(Work *work, const JitOptions *options, int *reported) {
    int done = work->functions_done;
    if (options->progress && !work->is_stopped && done > *reported &&
        !options->progress(options->progress_state, done, work->plan->functions.count))
        work->is_stopped = true;
    *reported = done;
}

// Gives how many have started. They leave signals to the application's own threads.
static int start_helpers(Work *work, pthread_t *helpers, int count) {
    pthread_attr_t attributes;
    if (count <= 0 || pthread_attr_init(&attributes) != 0)
        return 0;
    size_t stack_bytes = 0;
    pthread_attr_getstacksize(&attributes, &stack_bytes);
    if (stack_bytes < HELPER_STACK_BYTES)
        pthread_attr_setstacksize(&attributes, HELPER_STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int started = 0;
    while (started < count &&
           pthread_create(&helpers[started], &attributes, take_batches, work) == 0)
        started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

// The caller works too, so a thread that cannot start costs only time.
static void run_batches(Work *work, int threads, const JitOptions *options) {
    pthread_t helpers[MAX_THREADS];
    int started = start_helpers(work, helpers, threads - 1), reported = 0;
    while (take_batch(work))
        report_progress(work, options, &reported);
    for (int i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
    report_progress(work, options, &reported);
}

CodeList compile_batches(Context *context, const Plan *plan, const Target *target,
                         const char *prefix, const JitOptions *options) {
    int total = plan->functions.count;
    int threads =
        (int)min64(min64(options->threads, MAX_THREADS), total / MIN_FUNCTIONS_PER_THREAD);
    int size = (int)min64(ceil_div(total, max64(threads, 1)), MAX_BATCH_FUNCTIONS);
    Work *work = NEW(context, Work);
    work->plan = plan;
    work->target = target;
    work->prefix = prefix;
    for (int first = 0; first < total; first += size)
        PUSH(context, work->batches,
             (Batch){.work = work, .first = first, .count = (int)min64(size, total - first)});
    defer(context, release_work, work);
    run_batches(work, threads, options);

    CodeList objects = {0};
    EACH (batch, work->batches) {
        pass_on(context, batch->fault);
        PUSH(context, objects, batch->object);
    }
    if (work->is_stopped)
        fail(context, FAULT_CANCELLED, NULL, "compiling was cancelled");
    return objects;
}
