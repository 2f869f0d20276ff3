#include "driver/compilation.h"

#include <math.h>
#include <string.h>

#include "codegen/codegen.h"
#include "driver/address_space.h"
#include "driver/cache/cache.h"
#include "driver/fingerprint.h"
#include "driver/record.h"
#include "driver/schedule/file.h"
#include "driver/tune.h"
#include "driver/watch.h"
#include "ir/names.h"
#include "passes/analysis.h"
#include "passes/schedule/scheduler.h"
#include "runtime/runtime.h"

static void mark_kept_stages(Program *program, NameList names) {
    TensorList defined = {0};
    EACH (stage, program->stages)
        PUSH(program->context, defined, (*stage)->tensor);
    EACH (name, names)
        defined.items[require_tensor(program->context, defined, *name, "stage")]->is_kept = true;
}

static TensorList given_constants(const Program *program) {
    Context *context = program->context;
    TensorList constants = {0};
    EACH (input, program->inputs)
        if ((*input)->is_constant)
            PUSH(context, constants, *input);
    Map seen = {0};
    EACH (stage, program->stages) {
        TensorList reads = stage_reads(context, *stage);
        EACH (read, reads)
            if ((*read)->data && !(*read)->is_input && map_add(context, &seen, *read))
                PUSH(context, constants, *read);
    }
    return constants;
}

void begin_compilation(Compilation *self) {
    Context *context = self->context;
    const CompileOptions *options = &self->options;
    self->start = rt_seconds();
    Program *program = self->program = program_clone(context, self->source);
    mark_kept_stages(program, options->kept);
    program_prune(program);
    EACH (constant, options->constants) {
        int position = require_tensor(context, program->inputs, constant->name, "input");
        program->inputs.items[position]->is_constant = true;
        program->inputs.items[position]->data = constant->data;
    }
    self->constants = given_constants(program);

    require_address_space(context, &(Plan){0}, 0);
    Target target = target_named(context, options->cpu);
    if (target.is_host)
        use_stored_record(context, &target);
    int threads =
        options->threads > 0 || target.is_host ? options->threads : self->named_cpu_threads;
    self->passes = (PassOptions){
        .target = target,
        .threads = threads > 0 ? threads : rt_default_threads(""),
        .as_written = options->as_written,
        .fast_math = options->fast_math,
        .bf16_math = options->bf16_math && target.has_bf16_dot,
        .shares_constants = options->shares_constants,
    };
    if (options->uses_cache)
        self->keys = cache_keys(program, &self->passes, options);
}

// In elements, if they are subscripts of a tensor.
static double reach(const Tensor *tensor, IndexList indices) {
    double furthest = 0;
    for (int axis = 0; axis < indices.count; axis++) {
        double own = (double)interval_magnitude(indices.items[axis]->range);
        furthest = tensor ? furthest * (double)tensor->shape[axis] + own : fmax(furthest, own);
    }
    return furthest;
}

// Any pass may overflow an index, which by then may be made of several stages' subscripts.
static _Noreturn void blame_widest_index(const Compilation *self) {
    Program *program = program_clone(self->context, self->source);
    program_prune(program);
    const Tensor *owner = program->stages.items[0]->tensor;
    double widest = 0;
    EACH (stage, program->stages) {
        double own = fmax(reach((*stage)->tensor, (*stage)->store), reach(NULL, (*stage)->domain));
        EACH_NODE (node, self->context, stage_root(self->context, *stage))
            own = fmax(own, reach(node->tensor, node->indices));
        if (own > widest) {
            widest = own;
            owner = (*stage)->tensor;
        }
    }
    fail(self->context, FAULT_LIMIT, owner->place,
         INDEX_OVERFLOW "; the index that reaches furthest is in %s", tensor_title(owner));
}

static void run_phase(Compilation *self, void (*phase)(void *)) {
    start_watching(self->context, self->options.progress);
    const Fault *fault = attempt_and_keep(self->context, phase, self);
    if (fault && strcmp(fault->message, INDEX_OVERFLOW) == 0)
        blame_widest_index(self);
    pass_on(self->context, fault);
    stop_watching(self->context);
}

static void simplify(void *argument) {
    Compilation *self = argument;
    simplify_program(self->program, &self->passes);
    self->flops = program_flops(self->program);
}

static void prepare(void *argument) {
    Compilation *self = argument;
    prepare_program(self->program, &self->passes);
}

static void schedule(void *argument) {
    Compilation *self = argument;
    self->scheduled = start_scheduling(self->program, &self->passes);
    if (self->options.schedule)
        follow_schedule(self, self->options.schedule);
    else
        schedule_stages(self->scheduled, NULL);
}

static void lower(void *argument) {
    Compilation *self = argument;
    self->plan = lower_program(self->scheduled);
}

void simplify_compilation(Compilation *self) {
    run_phase(self, simplify);
}

void prepare_compilation(Compilation *self) {
    run_phase(self, prepare);
    self->fingerprint = fingerprint_of(self->program, &self->passes);
}

void schedule_compilation(Compilation *self) {
    run_phase(self, schedule);
}

double compilation_seconds(const Compilation *self) {
    return rt_seconds() - self->start + self->cached_seconds;
}

// Puts the result of an earlier tuning, if the cache has one, in place of the request for it.
static bool recall_tuning(Compilation *self) {
    if (!self->keys || self->options.tune_seconds == 0)
        return false;
    Entry entry = find_entry(self->context, self->keys->tuning);
    if (!entry.contents.bytes)
        return false;
    self->options.schedule = entry.contents.bytes;
    self->options.tune_seconds = 0;
    self->cached_seconds = entry.seconds;
    return true;
}

static Code written_schedule(const Compilation *self) {
    Text text = {0};
    write_schedule(self, &text);
    return (Code){text.chars, text.length};
}

static void choose_schedules(Compilation *self) {
    prepare_compilation(self);
    schedule_compilation(self);
    if (self->options.tune_seconds == 0)
        return;
    self->trials = tune_schedules(self, self->scheduled);
    if (self->keys)
        store_entry(self->context, self->keys->tuning,
                    (Entry){written_schedule(self), compilation_seconds(self)});
}

void plan_compilation(Compilation *self) {
    recall_tuning(self);
    choose_schedules(self);
    run_phase(self, lower);
}

const char *schedule_json(Compilation *self) {
    if (recall_tuning(self))
        return self->options.schedule;
    simplify_compilation(self);
    choose_schedules(self);
    return written_schedule(self).bytes;
}
