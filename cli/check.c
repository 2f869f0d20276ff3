// texc check: whether files compute the same thing, on the same inputs.
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "cli/commands.h"
#include "cli/compare.h"
#include "cli/text.h"

typedef struct {
    Scope *scope; // for the result, which outlives the file's own scope
    const Compiled *first;
    const char *path;
    Comparison comparison;
} Check;

static const char *type_text(Scope *scope, Array array) {
    return scope_format(scope, "%s%s", dtype_name(array.dtype),
                        shape_text(scope, array.shape, array.rank));
}

static const char *type_difference(Scope *scope, const char *role, Array found, Array wanted) {
    if (found.dtype == wanted.dtype && array_has_shape(found, wanted.shape, wanted.rank))
        return NULL;
    return scope_format(scope, "%s %s is %s, not %s", role, printable(scope, found.name),
                        type_text(scope, found), type_text(scope, wanted));
}

// An input that only one file has is no difference by itself: the outputs may not depend on it.
static void note_unmatched_inputs(const Subject *subject, const Subject *other) {
    for (int i = 0; i < subject->input_count; i++)
        if (texc_program_find_input(other->program, subject->inputs[i].array.name) < 0)
            tell("note: inputs are matched by name, and %s of %s is not in %s",
                 subject->inputs[i].array.name, subject->path, other->path);
}

static const char *share_inputs(Subject *subject, const Subject *first) {
    note_unmatched_inputs(subject, first);
    note_unmatched_inputs(first, subject);
    for (int i = 0; i < subject->input_count; i++) {
        Array own = subject->inputs[i].array;
        int match = texc_program_find_input(first->program, own.name);
        if (match < 0)
            continue;
        Array shared = first->inputs[match].array;
        const char *difference = type_difference(subject->scope, "input", own, shared);
        if (difference)
            return difference;
        subject->inputs[i].array.data = shared.data;
        subject->input_data[i] = shared.data;
    }
    return NULL;
}

// By name if the files use the same names, and otherwise by position.
static Comparison compare_outputs(const Compiled *compiled, const Compiled *first) {
    const Subject *subject = compiled->subject;
    int count = subject->output_count;
    if (count != first->subject->output_count)
        return (Comparison){.first = scope_format(subject->scope, "it has %d outputs, not %d",
                                                  count, first->subject->output_count)};
    int *matches = ALLOCATE(subject->scope, int, count);
    bool by_name = true;
    for (int i = 0; i < count; i++) {
        matches[i] = texc_program_find_output(first->subject->program, compiled->outputs[i].name);
        by_name = by_name && matches[i] >= 0;
    }
    Comparison comparison = {0};
    for (int i = 0; i < count; i++) {
        Array found = compiled->outputs[i], wanted = first->outputs[by_name ? matches[i] : i];
        const char *difference = type_difference(subject->scope, "output", found, wanted);
        if (difference)
            return (Comparison){.first = difference};
        compare_arrays(subject, found, wanted, &comparison);
    }
    return comparison;
}

static void check_file(Scope *scope, void *state) {
    Check *check = state;
    const Subject *first = check->first->subject;
    Subject *subject = subject_load(scope, first->arguments, check->path);
    Comparison comparison = {.first = share_inputs(subject, first)};
    if (!comparison.first) {
        Compiled *compiled = subject_compile(subject);
        compiled_run(compiled);
        comparison = compare_outputs(compiled, check->first);
    }
    if (comparison.first)
        comparison.first = scope_format(check->scope, "%s", comparison.first);
    check->comparison = comparison;
}

static void print_check(const Check *check) {
    Scope *scope = check->scope;
    Comparison comparison = check->comparison;
    const char *path = printable(scope, check->path);
    const char *first = printable(scope, check->first->subject->path);
    if (comparison.first)
        printf("%s differs from %s: %s\n", path, first,
               comparison.different ? difference_text(scope, comparison) : comparison.first);
    else
        printf("%s agrees with %s on all %" PRId64 " elements\n", path, first, comparison.compared);
}

static void json_checks(const Check *checks, int count, Status status) {
    Json json = {0};
    json_open(&json, NULL, '{');
    json_bool(&json, "same", status == STATUS_OK);
    json_string(&json, "reference", checks->first->subject->arguments->operands.items[0]);
    json_open(&json, "files", '[');
    for (int i = 0; i < count; i++) {
        json_open(&json, NULL, '{');
        json_string(&json, "file", checks[i].path);
        json_comparison(&json, checks[i].comparison);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

static Status check_files(Scope *scope, const Arguments *arguments) {
    Compiled *first = subject_compile(subject_load(scope, arguments, arguments->operands.items[0]));
    compiled_run(first);
    int count = arguments->operands.count - 1;
    Check *checks = ALLOCATE(scope, Check, count);
    Status status = STATUS_OK;
    for (int i = 0; i < count; i++) {
        checks[i] =
            (Check){.scope = scope, .first = first, .path = arguments->operands.items[i + 1]};
        scope_within(scope, check_file, &checks[i]);
        if (checks[i].comparison.first)
            status = STATUS_DIFFERENT;
        if (!arguments->json)
            print_check(&checks[i]);
    }
    if (arguments->json)
        json_checks(checks, count, status);
    return status;
}

const Command check_command = {
    .name = "check",
    .operands = "FILE FILE...",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .groups = TAKES_PROGRAM | TAKES_RUNNING | TAKES_JSON,
    .summary = "Say whether programs compute the same thing",
    .examples = "  texc check direct.tx im2col.tx\n"
                "  texc check direct.tx lowerings/*.json --dtype i32\n",
    .run = check_files,
};
