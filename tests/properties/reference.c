#include "tests/properties/reference.h"

#include <inttypes.h>
#include <math.h>

#include "ir/arithmetic.h"
#include "tests/fenced.h"
#include "tests/properties/latitude.h"
#include "tests/test.h"

enum { MAX_SAMPLES = 300 };
static const double ERROR = 2e-5; // allowed in an inexact output, as a share of its magnitude

// A few show what they wrongly reach, and many find the rare places where that happens.
static void spoil(ElementType type, void *elements, int64_t size, Numbers numbers,
                  uint64_t *random) {
    const int64_t counts[] = {0, 0, 1, 2, 1 + size / 50, 1 + size / 8, 1 + size / 3};
    const double specials[] = {NAN, INFINITY, -INFINITY, INFINITY, -INFINITY};
    int64_t last = numbers == SOME_NAN ? 0 : COUNT_OF(specials) - 1;
    for (int64_t n = counts[random_between(random, 0, COUNT_OF(counts) - 1)]; n > 0; n--) {
        double special = specials[random_between(random, 0, last)];
        store_element(type, elements, random_between(random, 0, size - 1), special);
    }
}

static const void **make_inputs(const Program *program, int64_t amplitude, Numbers numbers) {
    const void **inputs = NEW_ARRAY(program->context, const void *, program->inputs.count);
    uint64_t random = 1;
    for (int i = 0; i < program->inputs.count; i++) {
        int64_t size = program->inputs.items[i]->size;
        void *elements = allocate(program->context, (size_t)size, (size_t)type_size(program->type));
        for (int64_t position = 0; position < size; position++)
            store_element(program->type, elements, position,
                          (double)random_between(&random, -amplitude, amplitude));
        if (numbers != ALL_FINITE && size > 0)
            spoil(program->type, elements, size, numbers, &random);
        inputs[i] = elements;
    }
    return inputs;
}

// Shrinking can take a softmax or a pool apart, and then the estimate does not hold.
static bool is_within_estimate(const Reference *self) {
    TensorList outputs = self->program->outputs;
    for (int i = 0; i < outputs.count; i++) {
        int64_t size = outputs.items[i]->size;
        for (int64_t at = 0; at < (self->estimate.is_large ? min64(size, 1) : size); at++) {
            double wanted = interpret_element(self->interpreter, outputs.items[i], at);
            bool is_excused = self->is_open && (self->is_open[i][at] || !isfinite(wanted));
            if (!is_excused && !(fabs(wanted) <= self->estimate.magnitudes[i]))
                return false;
        }
    }
    return true;
}

bool can_check(const Program *program, const Estimate *estimate, Settings settings) {
    if (settings.numbers != ALL_FINITE &&
        (program->type == TYPE_I32 || settings.fast_math || estimate->is_large))
        return false;
    return estimate->is_checkable && !(settings.fast_math && estimate->is_sensitive);
}

Reference *reference_new(const Program *program, Settings settings) {
    Reference *self = NEW(program->context, Reference);
    *self = (Reference){.program = program, .estimate = estimate_program(program)};
    if (!can_check(program, &self->estimate, settings))
        return NULL;
    self->is_exact =
        program->type == TYPE_I32 || !(self->estimate.is_rounded || settings.fast_math);
    self->inputs = make_inputs(program, self->estimate.amplitude, settings.numbers);
    self->interpreter = interpreter_new(program, self->inputs);
    if (settings.numbers != ALL_FINITE)
        self->is_open = find_open_elements(program, self->inputs);
    return program->type == TYPE_I32 || is_within_estimate(self) ? self : NULL;
}

static bool are_close(const Reference *self, int output, double a, double b) {
    return a == b || (!self->is_exact && fabs(a - b) <= ERROR * self->estimate.magnitudes[output]);
}

static const char *compare_one(Reference *self, int output, int64_t position, double found) {
    if (self->is_open && self->is_open[output][position]) {
        self->counts.open++;
        return NULL;
    }
    const Tensor *tensor = self->program->outputs.items[output];
    double wanted = interpret_element(self->interpreter, tensor, position);
    self->counts.compared++;
    self->counts.not_finite += !isfinite(wanted);
    if (are_close(self, output, found, wanted) || (isnan(found) && isnan(wanted)))
        return NULL;
    return format(self->program->context, "element %" PRId64 " of %s is %.10g, not %.10g", position,
                  tensor->name, found, wanted);
}

const char *compare_all(Reference *self, ElementType type, void *const *outputs) {
    const char *fault = NULL;
    self->counts = (Counts){0};
    for (int i = 0; i < self->program->outputs.count; i++)
        for (int64_t at = 0; at < self->program->outputs.items[i]->size && !fault; at++)
            fault = compare_one(self, i, at, element_at(type, outputs[i], at));
    return fault;
}

static const char *compare_output(Reference *self, int output, const void *elements,
                                  const void *others) {
    ElementType type = self->program->type;
    int64_t size = self->program->outputs.items[output]->size, next_sample = 0;
    double samples = fmin(MAX_SAMPLE_WORK / self->estimate.element_work, MAX_SAMPLES);
    int64_t longest_gap = 1 + (int64_t)(2 * (double)size / samples);
    uint64_t random = 1;
    for (int64_t at = 0; at < size; at++) {
        double found = element_at(type, elements, at), other = element_at(type, others, at);
        if (at == next_sample)
            next_sample = min64(at + random_between(&random, 1, longest_gap), size - 1);
        else if (are_close(self, output, found, other))
            continue;
        const char *fault = compare_one(self, output, at, found);
        if (fault)
            return fault;
        fault = are_close(self, output, found, other) ? NULL : compare_one(self, output, at, other);
        if (fault)
            return format(self->program->context, "in the plain kernel, %s", fault);
    }
    return NULL;
}

const char *compare_suspects(Reference *self, void *const *outputs, void *const *others) {
    const char *fault = NULL;
    self->counts = (Counts){0};
    for (int i = 0; i < self->program->outputs.count && !fault; i++)
        fault = compare_output(self, i, outputs[i], others[i]);
    return fault;
}
