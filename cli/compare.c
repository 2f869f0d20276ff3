#include "cli/compare.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/text.h"

// The arithmetic that the interpreter is given for each output, roughly.
static const double reference_budget = 3e6;
enum { LEAST_SAMPLE = 64, LARGEST_SAMPLE = 1 << 17, MOST_VISITS = 1 << 20 };

static double tolerance_for(const Arguments *arguments, texc_dtype dtype) {
    if (dtype == TEXC_I32)
        return 0;
    if (!isnan(arguments->tolerance))
        return arguments->tolerance;
    double tolerance = dtype == TEXC_F64 ? 1e-11 : 1e-4;
    return arguments->math - 1 == TEXC_MATH_FAST ? 10 * tolerance : tolerance;
}

// Of the finite elements, scaled by the largest so that no square overflows.
static double root_mean_square(Array array) {
    double largest = 0, sum = 0;
    for (int64_t i = 0; i < array.count; i++) {
        double magnitude = fabs(array_get(array, i));
        if (isfinite(magnitude) && magnitude > largest)
            largest = magnitude;
    }
    for (int64_t i = 0; i < array.count && largest > 0; i++) {
        double share = array_get(array, i) / largest;
        sum += isfinite(share) ? share * share : 0;
    }
    return largest > 0 ? largest * sqrt(sum / (double)array.count) : 0;
}

static bool agree(double found, double wanted, double tolerance, double typical) {
    if (!isfinite(found) || !isfinite(wanted))
        return found == wanted || (isnan(found) && isnan(wanted));
    return fabs(found - wanted) <= (tolerance * fabs(wanted)) + (tolerance * typical);
}

static const char *describe(Scope *scope, Array array, int64_t position, double wanted) {
    int64_t *index = ALLOCATE(scope, int64_t, array.rank), rest = position;
    for (int axis = array.rank - 1; axis >= 0; axis--) {
        index[axis] = rest % array.shape[axis];
        rest /= array.shape[axis];
    }
    static const int digits[] = {[TEXC_F32] = 8, [TEXC_F64] = 16, [TEXC_I32] = 10};
    return scope_format(scope, "%s%s is %.*g, not %.*g", printable(scope, array.name),
                        shape_text(scope, index, array.rank), digits[array.dtype],
                        array_get(array, position), digits[array.dtype], wanted);
}

// wanted[i] belongs at positions[i], or at i if `positions` is NULL.
static void compare_at(const Subject *subject, Array found, Array wanted, const int64_t *positions,
                       Comparison *comparison) {
    double tolerance = tolerance_for(subject->arguments, found.dtype);
    double typical = root_mean_square(wanted);
    comparison->compared += wanted.count;
    for (int64_t i = 0; i < wanted.count; i++) {
        int64_t position = positions ? positions[i] : i;
        double value = array_get(wanted, i);
        if (found.dtype == TEXC_F32)
            value = (float)value; // what is too large for f32 should be infinite
        if (!agree(array_get(found, position), value, tolerance, typical) &&
            comparison->different++ == 0)
            comparison->first = describe(subject->scope, found, position, value);
    }
}

void compare_arrays(const Subject *subject, Array found, Array wanted, Comparison *comparison) {
    compare_at(subject, found, wanted, NULL, comparison);
}

// One from each of `count` equal parts, and both ends, where borders and tails are.
static int64_t *sample_positions(const Subject *subject, int64_t count, int64_t total) {
    int64_t *positions = ALLOCATE(subject->scope, int64_t, count);
    unsigned short state[3] = {(unsigned short)subject->arguments->seed, 1, 1};
    for (int64_t i = 0; i < count; i++) {
        int64_t start = total * i / count, end = total * (i + 1) / count;
        positions[i] = start + (i ? nrand48(state) % (end - start) : 0);
    }
    positions[count - 1] = total - 1;
    return positions;
}

// The terms of the longest reduction. Shared parts are visited again, so visits are rationed.
static double count_terms(const texc_value *value, int *visits) {
    double terms = 1;
    for (int i = 0; i < texc_value_operand_count(value) && *visits > 0; i++) {
        --*visits;
        terms = fmax(terms, count_terms(texc_value_operand(value, i), visits));
    }
    for (int i = 0; i < texc_value_var_count(value); i++)
        terms *= (double)texc_var_extent(texc_value_var(value, i));
    return terms;
}

// The interpreter runs the program as it is written, which may be far more than the kernel does.
static double reference_work(const Compiled *compiled) {
    const texc_program *program = compiled->subject->program;
    double terms = 1;
    int visits = MOST_VISITS;
    for (int i = 0; i < texc_program_stage_count(program); i++) {
        const texc_stage *stage = texc_program_stage(program, i);
        terms += (double)texc_tensor_elements(texc_stage_tensor(program, stage)) *
                 count_terms(texc_stage_value(stage), &visits);
    }
    return fmax(terms, texc_kernel_flops(compiled->kernel));
}

void compare_with_reference(const Compiled *compiled, Comparison *comparison) {
    const Subject *subject = compiled->subject;
    double share = reference_budget / reference_work(compiled);
    for (int i = 0; i < subject->output_count; i++) {
        Array found = compiled->outputs[i];
        double affordable = fmin(fmax(share * (double)found.count, LEAST_SAMPLE), LARGEST_SAMPLE);
        Array wanted = {.dtype = TEXC_F64, .count = (int64_t)fmin(affordable, (double)found.count)};
        wanted.data = ALLOCATE(subject->scope, double, wanted.count);
        const int64_t *positions = wanted.count < found.count
                                       ? sample_positions(subject, wanted.count, found.count)
                                       : NULL;
        texc_error *error = NULL;
        if (!texc_program_evaluate(subject->program, subject->input_data, i, positions,
                                   wanted.count, wanted.data, &error))
            subject_fail(subject, error);
        compare_at(subject, found, wanted, positions, comparison);
    }
}

const char *difference_text(Scope *scope, Comparison comparison) {
    return scope_format(scope, "%" PRId64 " of %" PRId64 " elements differ; the first: %s",
                        comparison.different, comparison.compared, comparison.first);
}

void json_comparison(Json *json, Comparison comparison) {
    json_bool(json, "same", !comparison.first);
    json_integer(json, "compared", comparison.compared);
    json_integer(json, "different", comparison.different);
    json_string(json, "first_difference", comparison.first);
}
