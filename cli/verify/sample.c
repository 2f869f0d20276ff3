#include "cli/verify/sample.h"

#include <math.h>
#include <stdlib.h>

#include "cli/io/memory.h"
#include "cli/program/compiled.h"
#include "cli/program/values.h"

enum { JITTER_COUNT = 8, NOISE_SEEDS = 6 };

Array evaluate_sample(const ProgramFile *file, int output, ElementSample sample, bool *left_range) {
    bool is_exact =
        !left_range && !is_float(texc_tensor_dtype(texc_program_output(file->program, output)));
    Array values = {.dtype = is_exact ? TEXC_I64 : TEXC_F64, .count = sample.count};
    values.data = allocate_buffer(file->context, array_bytes(values));
    texc_error *error = NULL;
    if (is_exact)
        texc_program_evaluate_integers(file->program, file->options, file->input_data, output,
                                       sample.positions, sample.count, values.data, &error);
    else
        texc_program_evaluate_with(file->program, file->options, file->input_data, output,
                                   sample.positions, sample.count, values.data, left_range, &error);
    check_error(file, error);
    return values;
}

static bool is_choice(const texc_value *value) {
    const texc_value *operand = texc_value_operand(value, 0);
    if (!operand || !is_float(texc_value_dtype(operand)))
        return false;
    texc_dtype dtype = texc_value_dtype(value);
    switch (texc_value_op(value)) {
    case TEXC_OP_LESS:
    case TEXC_OP_AT_MOST:
    case TEXC_OP_EQUAL:
    case TEXC_OP_SELECT:
    case TEXC_OP_FLOOR:
    case TEXC_OP_ROUND:
    case TEXC_OP_MOD: return true;
    default: return dtype != TEXC_F32 && dtype != TEXC_F64; // a cast or an argmax
    }
}

static bool has_choice(const ProgramFile *file) {
    ProgramValues values = program_values(file->context, file->program);
    EACH (value, values)
        if (is_choice(*value))
            return true;
    return false;
}

Array evaluate_masked(const ProgramFile *file, int output, ElementSample sample) {
    ProgramFile masked = *file;
    masked.program = simplify_program_file(file, file->options);
    return evaluate_sample(&masked, output, sample, NULL);
}

typedef struct {
    const ProgramFile *file;
    int output;
    ElementSample sample;
    Range *ranges;
} LeewaySearch;

static void widen_ranges(void *argument) {
    const LeewaySearch *search = argument;
    Array values = evaluate_sample(search->file, search->output, search->sample, NULL);
    for (int64_t i = 0; i < values.count; i++)
        search->ranges[i] =
            range_hull(search->ranges[i], (Range){array_get(values, i), array_get(values, i)});
}

const Range *find_leeway(const ProgramFile *file, int output, ElementSample sample) {
    if (!has_choice(file))
        return NULL;
    LeewaySearch search = {file, output, sample, NEW_ARRAY(file->context, Range, sample.count)};
    for (int64_t i = 0; i < sample.count; i++)
        search.ranges[i] = (Range){INFINITY, -INFINITY};
    for (int seed = -NOISE_SEEDS; seed <= NOISE_SEEDS; seed++) {
        texc_options_set_noise(file->options, seed);
        attempt(file->context, widen_ranges, &search); // a tip may take a subscript out of range
    }
    texc_options_set_noise(file->options, 0);
    // A few draws do not reach the ends.
    for (Range *range = search.ranges; range < search.ranges + sample.count; range++) {
        double width = range->high - range->low;
        if (isfinite(width))
            *range = (Range){range->low - width, range->high + width};
    }
    return search.ranges;
}

bool can_move(const Input *input) {
    return is_float(input->array.dtype) && !is_restricted(input->domain);
}

// An odd round is the opposite of the one before, so that one of them leaves a clamp's flat side.
// Fast math gives an element the rounding errors of its neighbours, so there a zero moves too.
static ProgramFile jitter_inputs(const ProgramFile *file, int round) {
    ProgramFile jittered = *file;
    jittered.input_data = NEW_ARRAY(file->context, const void *, file->input_count);
    unsigned short state[3] = {1, 1, (unsigned short)(round / 2)};
    bool is_fast = file->arguments->math - 1 >= TEXC_MATH_FAST;
    double step = round % 2 ? -JITTER : JITTER;
    for (int i = 0; i < file->input_count; i++) {
        Array input = copy_array(file->context, file->path, file->inputs[i].array);
        double least = 0;
        for (int64_t at = 0; is_fast && at < input.count; at++)
            least += fabs(array_get(input, at)) / (double)input.count;
        for (int64_t at = 0; can_move(&file->inputs[i]) && at < input.count; at++) {
            double value = array_get(input, at);
            double change = step * ((2 * erand48(state)) - 1) * (value == 0 ? least : value);
            array_set(input, at, isfinite(change) ? value + change : value);
        }
        jittered.input_data[i] = input.data;
    }
    return jittered;
}

ElementSample find_insensitive(const ProgramFile *file, int output, ElementSample sample,
                               const double *distances) {
    ElementSample left = {NEW_ARRAY(file->context, int64_t, sample.count), sample.count};
    if (sample.count == 0)
        return left;
    for (int64_t i = 0; i < left.count; i++)
        left.positions[i] = i;
    Array exact = evaluate_sample(file, output, sample, NULL);
    for (int round = 0; round < JITTER_COUNT && left.count > 0; round++) {
        int mark = defer_mark(file->context);
        ElementSample asked = {NEW_ARRAY(file->context, int64_t, left.count), left.count};
        for (int64_t i = 0; i < asked.count; i++)
            asked.positions[i] = sample.positions[left.positions[i]];
        ProgramFile jittered = jitter_inputs(file, round);
        Array moved = evaluate_sample(&jittered, output, asked, NULL);
        left.count = 0;
        for (int64_t i = 0; i < asked.count; i++) {
            int64_t at = left.positions[i];
            if (fabs(array_get(moved, i) - array_get(exact, at)) < distances[at])
                left.positions[left.count++] = at;
        }
        release_since(file->context, mark);
    }
    return left;
}
