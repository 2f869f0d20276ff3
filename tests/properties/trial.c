#include "tests/properties/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/interpret.h"
#include "ir/arithmetic.h"
#include "ir/verify.h"
#include "passes/passes.h"
#include "tests/properties/estimate.h"
#include "tests/properties/execute.h"
#include "tests/test.h"

enum { CPU_SECONDS = 30 };        // after which a trial is taken to be endless
static const double ERROR = 2e-5; // allowed in an inexact output, as a share of its magnitude

typedef struct {
    Program *program;
    Settings settings;
    Verdict *verdict; // shared with the parent
    Estimate estimate;
    const void **inputs;
    double **wanted; // for each output
    Plan *plan;
    GeneratedFunction **functions;
    FenceSide side;
} Trial;

static _Noreturn void conclude(const Trial *trial, Outcome outcome, const char *detail) {
    trial->verdict->outcome = outcome;
    (void)snprintf(trial->verdict->detail, sizeof trial->verdict->detail, "%s", detail);
    _exit(0);
}

static Target target_of(Context *context, Machine machine) {
    Target target = target_named(context, NULL);
    if (machine == MACHINE_BASELINE && strstr(target.triple, "x86_64"))
        return target_named(context, "x86-64");
    if (machine == MACHINE_WIDE) {
        target.vector_bytes = 64;
        target.registers = 32;
        target.has_masked_loads = target.has_mask_registers = true;
    }
    for (int level = 0; machine == MACHINE_TINY_CACHES && level < CACHE_LEVELS; level++)
        target.cache_bytes[level] = (int64_t)1024 << 2 * level;
    return target;
}

static void make_inputs(Trial *trial) {
    Program *program = trial->program;
    TensorList inputs = program->inputs;
    int64_t amplitude = trial->estimate.amplitude;
    uint64_t random = 1;
    trial->inputs = NEW_ARRAY(program->context, const void *, inputs.count);
    program->inputs.count = 0;
    EACH (input, inputs) {
        void *elements =
            allocate(program->context, (size_t)(*input)->size, (size_t)type_size(program->type));
        for (int64_t i = 0; i < (*input)->size; i++)
            store_element(program->type, elements, i,
                          (double)random_between(&random, -amplitude, amplitude));
        if ((*input)->is_constant && trial->settings.embeds_constants) {
            (*input)->is_input = false;
            (*input)->data = elements;
        } else {
            trial->inputs[program->inputs.count] = elements;
            program->inputs.items[program->inputs.count++] = *input;
        }
    }
}

static double **interpret_outputs(const Trial *trial) {
    const Program *program = trial->program;
    Interpreter *interpreter = interpreter_new(program, trial->inputs);
    double **outputs = NEW_ARRAY(program->context, double *, program->outputs.count);
    for (int i = 0; i < program->outputs.count; i++)
        outputs[i] = interpret_tensor(interpreter, program->outputs.items[i]);
    return outputs;
}

// Shrinking can take a softmax or a pool apart, and then the estimate does not hold.
static bool is_within_estimate(const Trial *trial) {
    TensorList outputs = trial->program->outputs;
    for (int i = 0; i < outputs.count && trial->program->type != TYPE_I32; i++)
        for (int64_t position = 0; position < outputs.items[i]->size; position++)
            if (!(fabs(trial->wanted[i][position]) <= trial->estimate.magnitudes[i]))
                return false;
    return true;
}

static void compare(const Trial *trial, ElementType type, void *const *outputs) {
    const Program *program = trial->program;
    bool is_exact =
        program->type == TYPE_I32 || !(trial->estimate.is_rounded || trial->settings.fast_math);
    for (int i = 0; i < program->outputs.count; i++) {
        const Tensor *output = program->outputs.items[i];
        double tolerance = is_exact ? 0 : ERROR * trial->estimate.magnitudes[i];
        for (int64_t position = 0; position < output->size; position++) {
            double found = element_at(type, outputs[i], position);
            double wanted = trial->wanted[i][position];
            if (!(fabs(found - wanted) <= tolerance))
                conclude(trial, WRONG_VALUE,
                         format(program->context, "element %" PRId64 " of %s is %.10g, not %.10g",
                                position, output->name, found, wanted));
        }
    }
}

static void run_and_compare(void *argument) {
    const Trial *trial = argument;
    compare(
        trial, trial->program->type,
        execute_plan(trial->program, trial->plan, trial->functions, trial->inputs, trial->side));
}

static void compile(Trial *trial) {
    Program *program = trial->program;
    Context *context = program->context;
    const char **phase = &trial->verdict->phase;
    Settings settings = trial->settings;
    PassOptions options = {.target = target_of(context, settings.machine),
                           .threads = 1 + settings.extra_threads,
                           .as_written = settings.as_written,
                           .fast_math = settings.fast_math,
                           .random_schedules = settings.random_schedules};
    *phase = "simplifying";
    simplify_program(program, &options);
    verify_program(program);
    *phase = "interpreting the simplified program";
    compare(trial, TYPE_F64, (void *const *)interpret_outputs(trial));
    *phase = "planning";
    trial->plan = plan_program(program, &options);
    *phase = "generating code";
    trial->functions = NEW_ARRAY(context, GeneratedFunction *, trial->plan->functions.count);
    jit_compile(context, trial->plan, &options.target, &(JitOptions){.threads = 1},
                trial->functions);
}

static void run_trial(void *argument) {
    Trial *trial = argument;
    trial->estimate = estimate_program(trial->program);
    if (!trial->estimate.is_checkable ||
        (trial->settings.fast_math && trial->estimate.is_sensitive))
        conclude(trial, UNCHECKABLE, "its floats may not be exact");
    make_inputs(trial);
    trial->wanted = interpret_outputs(trial);
    if (!is_within_estimate(trial))
        conclude(trial, UNCHECKABLE, "its results are larger than was estimated");

    compile(trial);
    trial->verdict->phase = "running";
    for (trial->side = 0; trial->side < FENCE_SIDES; trial->side++) {
        const Fault *fault = attempt(trial->program->context, run_and_compare, trial);
        if (fault)
            conclude(trial, FAULTED, fault->message);
    }
    conclude(trial, PASSED, "");
}

Verdict try_program(const Program *program, Settings settings) {
    Verdict *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        fail(program->context, FAULT_MEMORY, NULL, "cannot map a page");
    *shared = (Verdict){CRASHED, "interpreting", "it exited"};
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS + 1});
        // The child has its own copy of the program to change.
        Trial trial = {.program = (Program *)program, .settings = settings, .verdict = shared};
        conclude(&trial, FAULTED, attempt(program->context, run_trial, &trial)->message);
    }
    int status = 0;
    bool has_ended = child > 0 && waitpid(child, &status, 0) == child;
    Verdict verdict = *shared;
    munmap(shared, sizeof *shared);
    if (!has_ended)
        fail(program->context, FAULT_SYSTEM, NULL, "cannot run a child process");
    if (WIFSIGNALED(status))
        (void)snprintf(verdict.detail, sizeof verdict.detail, "%s", strsignal(WTERMSIG(status)));
    return verdict;
}
