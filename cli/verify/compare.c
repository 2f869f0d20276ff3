#include "cli/verify/compare.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/io/memory.h"
#include "cli/io/text.h"
#include "cli/program/compiled.h"

enum { MOST_SUSPECTS = 64, MOST_TIP_BATCHES = 16 };

static double relative_tolerance(const ProgramFile *file, texc_dtype dtype) {
    const Arguments *arguments = file->arguments;
    if (!is_float(dtype))
        return 0;
    if (!isnan(arguments->tolerance))
        return arguments->tolerance;
    // Arithmetic on a narrower float is in f32, even on the way to an f64 result.
    bool is_f64 = dtype == TEXC_F64 && file->is_all_f64;
    if (arguments->math - 1 == TEXC_MATH_BF16 && !is_f64)
        return 3e-2;
    double tolerance = is_f64 ? 1e-11 : 1e-4;
    return arguments->math - 1 >= TEXC_MATH_FAST ? 10 * tolerance : tolerance;
}

// Of the finite elements. Scaled by the largest, so that no square overflows.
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

// Terms may cancel against a constant, as in 1 + tanh(x), which no change of the inputs shows.
double least_scale(Array array) {
    return fmin(root_mean_square(array), 1);
}

// A kernel may give 0 for any denormal number, and round a 16-bit float to either neighbour.
static Tolerance tolerance_at(double relative, double scale, texc_dtype dtype) {
    Tolerance tolerance = {relative, fmax(relative * scale, dtype == TEXC_F64 ? DBL_MIN : FLT_MIN)};
    if (relative > 0 && dtype == TEXC_F16)
        return (Tolerance){relative + 0x1p-10, tolerance.absolute + 0x1p-24};
    if (relative > 0 && dtype == TEXC_BF16)
        tolerance.relative += 0x1p-7;
    return tolerance;
}

Tolerance tolerance_for(const ProgramFile *file, texc_dtype dtype, Array wanted) {
    return tolerance_at(relative_tolerance(file, dtype), least_scale(wanted), dtype);
}

bool agree(double found, double wanted, Tolerance tolerance) {
    if (!isfinite(found) || !isfinite(wanted))
        return found == wanted || (isnan(found) && isnan(wanted));
    return fabs(found - wanted) <= (tolerance.relative * fabs(wanted)) + tolerance.absolute;
}

static bool agree_at(Array found, Array wanted, int64_t position, Tolerance tolerance) {
    if (is_float(wanted.dtype))
        return agree(array_get(found, position), array_get(wanted, position), tolerance);
    return array_get_integer(found, position) == array_get_integer(wanted, position);
}

ElementSample find_suspects(Context *context, Array found, Array wanted, Tolerance tolerance) {
    ElementSample suspects = {NEW_ARRAY(context, int64_t, MOST_SUSPECTS), 0};
    unsigned short state[3] = {1, 1, 1};
    for (int64_t i = 0, seen = 0; i < found.count; i++) {
        if (agree_at(found, wanted, i, tolerance))
            continue;
        int64_t slot = ++seen <= MOST_SUSPECTS ? suspects.count++ : nrand48(state) % seen;
        if (slot < MOST_SUSPECTS)
            suspects.positions[slot] = i;
    }
    return suspects;
}

static const char *describe(Context *context, Array array, int64_t position, Array wanted,
                            int64_t wanted_position) {
    int64_t *index = NEW_ARRAY(context, int64_t, array.rank), rest = position;
    for (int axis = array.rank - 1; axis >= 0; axis--) {
        index[axis] = rest % array.shape[axis];
        rest /= array.shape[axis];
    }
    int digits = array.dtype == TEXC_F64 ? 16 : 8;
    return format(context, "%s%s is %s, not %s", printable(context, array.name),
                  shape_text(context, index, array.rank),
                  element_text(context, array, position, digits),
                  element_text(context, wanted, wanted_position, digits));
}

// The values of `array` at `positions`, or its first `count`, rounded to `dtype`.
static Array gather(Context *context, Array array, const int64_t *positions, int64_t count,
                    texc_dtype dtype) {
    if (!positions && array.dtype == dtype)
        return array;
    Array values = {.dtype = dtype, .count = count};
    values.data = allocate_buffer(context, array_bytes(values));
    for (int64_t i = 0; i < count; i++)
        array_copy_element(values, i, array, positions ? positions[i] : i);
    return values;
}

// Where some elements of a sample lie in the output.
static ElementSample place(Context *context, ElementSample chosen, const int64_t *positions) {
    ElementSample placed = {NEW_ARRAY(context, int64_t, chosen.count), chosen.count};
    for (int64_t i = 0; i < chosen.count; i++)
        placed.positions[i] = positions ? positions[chosen.positions[i]] : chosen.positions[i];
    return placed;
}

// Of some elements that differ at the least scale, those that differ at their own scale too.
static ElementSample differ_at_own_scale(const ProgramFile *file, int output, Array found,
                                         Array wanted, const int64_t *positions) {
    Context *context = file->context;
    Tolerance tolerance = tolerance_for(file, found.dtype, wanted);
    ElementSample suspects = find_suspects(context, found, wanted, tolerance);
    ElementSample placed = place(context, suspects, positions);
    double *distances = NEW_ARRAY(context, double, suspects.count);
    for (int64_t i = 0; i < suspects.count; i++) {
        int64_t at = suspects.positions[i];
        double value = array_get(wanted, at), error = fabs(array_get(found, at) - value);
        distances[i] = JITTER * (error - (tolerance.relative * fabs(value))) /
                       relative_tolerance(file, found.dtype);
    }
    ElementSample different = find_insensitive(file, output, placed, distances);
    for (int64_t i = 0; i < different.count; i++)
        different.positions[i] = suspects.positions[different.positions[i]];
    return different;
}

static double absolute_error(double found, double wanted) {
    if (isfinite(found) && isfinite(wanted))
        return fabs(found - wanted);
    return agree(found, wanted, (Tolerance){0}) ? 0 : INFINITY;
}

static bool is_within(double value, Range leeway, Tolerance tolerance) {
    return leeway.low < leeway.high &&
           agree(value, fmin(fmax(value, leeway.low), leeway.high), tolerance);
}

// If there are too many to look into, and all that were looked into were tips, then so are the
// others that are no larger.
Array allow_for_tips(const ProgramFile *file, int output, Array own, Array other,
                     const int64_t *positions) {
    Context *context = file->context;
    Tolerance tolerance = tolerance_for(file, own.dtype, own);
    double largest_tip = 0;
    bool are_all_tips = true;
    for (int batch = 0; batch < MOST_TIP_BATCHES; batch++) {
        ElementSample suspects = find_suspects(context, other, own, tolerance);
        const Range *leeway = suspects.count > 0 && file->arguments->tolerance != 0
                                  ? find_leeway(file, output, place(context, suspects, positions))
                                  : NULL;
        if (!leeway)
            return own;
        own = batch == 0 ? copy_array(context, file->path, own) : own;
        int64_t tips = 0;
        for (int64_t i = 0; i < suspects.count; i++) {
            int64_t at = suspects.positions[i];
            if (!is_within(array_get(other, at), leeway[i], tolerance))
                continue;
            largest_tip = fmax(largest_tip, fabs(array_get(other, at) - array_get(own, at)));
            array_copy_element(own, at, other, at);
            tips++;
        }
        if (tips == 0)
            return own;
        are_all_tips &= tips == suspects.count;
    }
    for (int64_t at = 0; are_all_tips && at < own.count; at++)
        if (fabs(array_get(other, at) - array_get(own, at)) <= 2 * largest_tip)
            array_copy_element(own, at, other, at);
    return own;
}

void compare_arrays(const ProgramFile *file, int output, Array found, Array wanted,
                    const int64_t *positions, Comparison *comparison) {
    Context *context = file->context;
    Array ours = gather(context, found, positions, wanted.count, found.dtype);
    // What is too large for f32 should be infinite.
    wanted = gather(context, wanted, NULL, wanted.count, found.dtype);
    for (int64_t i = 0; i < wanted.count; i++)
        comparison->max_error =
            fmax(comparison->max_error, absolute_error(array_get(ours, i), array_get(wanted, i)));
    wanted = allow_for_tips(file, output, wanted, ours, positions);
    double relative = relative_tolerance(file, found.dtype);
    Tolerance widest = tolerance_at(relative, root_mean_square(wanted), found.dtype);
    int64_t count = 0, first = wanted.count;
    for (int64_t i = 0; i < wanted.count; i++)
        if (!agree_at(ours, wanted, i, widest) && count++ == 0)
            first = i;
    if (count == 0 && is_float(found.dtype)) {
        ElementSample different = differ_at_own_scale(file, output, ours, wanted, positions);
        for (; count < different.count; count++)
            first = different.positions[count] < first ? different.positions[count] : first;
    }
    if (count > 0 && comparison->different == 0)
        comparison->first =
            describe(context, found, positions ? positions[first] : first, wanted, first);
    comparison->compared += wanted.count;
    comparison->different += count;
}

void note_evidence(const Array *outputs, int count, bool *shown) {
    for (int i = 0; i < count; i++)
        for (int64_t at = 0; at < outputs[i].count && !shown[i]; at++)
            shown[i] = isfinite(array_get(outputs[i], at)) && array_get(outputs[i], at) != 0;
}

void require_evidence(Context *context, const Array *outputs, int count, const bool *shown,
                      const char *blanks, Comparison *comparison) {
    if (comparison->first)
        return;
    if (comparison->compared == 0)
        comparison->first = "there are no elements to compare";
    for (int i = 0; i < count && !comparison->first; i++)
        if (outputs[i].count > 0 && !shown[i])
            comparison->first = format(context, "every element of %s is %s",
                                       printable(context, outputs[i].name), blanks);
    comparison->is_inconclusive = comparison->first != NULL;
}

const char *difference_text(Context *context, Comparison comparison) {
    if (!comparison.different)
        return comparison.first;
    return format(context, "%" PRId64 " of %" PRId64 " elements differ; the first: %s",
                  comparison.different, comparison.compared, comparison.first);
}

const char *objection_verb(Comparison comparison) {
    return comparison.is_inconclusive ? "cannot be compared with" : "differs from";
}

void json_comparison(Json json, Comparison comparison) {
    json_bool(json, "same", !comparison.first);
    json_integer(json, "compared", comparison.compared);
    json_integer(json, "different", comparison.different);
    json_string(json, "first_difference", comparison.first);
    json_bool(json, "inconclusive", comparison.is_inconclusive);
    json_figure(json, "max_error", comparison.compared > 0 ? comparison.max_error : NAN);
}
