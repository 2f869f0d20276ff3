#include <stdlib.h>
#include <string.h>

#include "tests/api/support.h"

TEST(a_kernel_outlives_its_program_and_its_constants) {
    texc_program *program = texc_program_parse(two_products, strlen(two_products), NULL, NULL);
    KnownAnswer answer = known_answer_of(context, program, 1);
    texc_options *options = new_options(context);
    texc_options_set_constant(options, "B", answer.inputs[1]);
    const texc_kernel *kernel = compiled(context, program, options);
    memset((void *)answer.inputs[1], 0xff, texc_tensor_bytes(texc_program_input(program, 1)));
    answer.inputs[1] = NULL;
    CU_ASSERT_FALSE(texc_tensor_is_constant(texc_program_input(program, 1)));
    texc_program_free(program);

    CU_ASSERT(gives(kernel, &answer));
    CU_ASSERT(texc_kernel_input_count(kernel) == 3 && texc_kernel_output_count(kernel) == 1);
    CU_ASSERT(
        texc_tensor_is_constant(texc_kernel_input(kernel, texc_kernel_find_input(kernel, "B"))));
    EXPECT_TEXT(texc_tensor_axis_name(texc_kernel_output(kernel, 0), 1), "j");
    CU_ASSERT(texc_kernel_flops(kernel) >= 2 * 48 * 90 * (70 + 50));
    CU_ASSERT(texc_kernel_setup_seconds(kernel) > 0);
}

TEST(what_cannot_run_is_not_compiled) {
    const texc_program *program = parsed(context, two_products);
    texc_options *no_data = new_options(context), *foreign = new_options(context);
    texc_options_set_constant(no_data, "B", NULL);
    EXPECT_CONTAINS(refusal(context, program, no_data), "the constant input B has no data");
#ifdef __x86_64__
    texc_options_set_cpu(foreign, "neon");
#else
    texc_options_set_cpu(foreign, "x86-64");
#endif
    EXPECT_CONTAINS(refusal(context, program, foreign), "this machine cannot run");
}

static const char *run_error(Context *context, const texc_kernel *kernel, const void *x, void *y,
                             void *z) {
    texc_error *error = NULL;
    texc_kernel_run(kernel, &x, (void *[]){y, z}, &error);
    return take_error(context, &error);
}

TEST(a_bad_buffer_is_named) {
    const texc_kernel *kernel =
        compiled(context, parsed(context, "X: f32[8]; Y[i] = X[i] + 1; Z[i] = -X[i]"), NULL);
    float memory[24] = {0}, *x = memory, *y = memory + 8, *z = memory + 16;
    EXPECT_TEXT(run_error(context, kernel, x, y, z), "no error");
    EXPECT_TEXT(run_error(context, kernel, x, x + 1, z), ": output Y overlaps input X");
    EXPECT_TEXT(run_error(context, kernel, x, y, z - 1), ": output Z overlaps output Y");
    EXPECT_TEXT(run_error(context, kernel, NULL, y, z), ": the buffer of input X is NULL");
    EXPECT_CONTAINS(run_error(context, kernel, x, y, (char *)z + 2), "Z is not aligned");
}

TEST(a_run_that_cannot_fit_says_what_it_needs) {
    texc_options *options = new_options(context);
    texc_options_set_as_written(options, true);
    const texc_program *program = parsed(context, "X: f32[1]; T[i:2000000, j:2000000] = X[0] + i\n"
                                                  "Y = sum(i, j) T[i, j] * T[j, i]");
    const texc_kernel *kernel = compiled(context, program, options);
    CU_ASSERT(texc_kernel_workspace_bytes(kernel) >= 16e12);
    EXPECT_CONTAINS(run_error(context, kernel, &(float){0}, &(float){0}, NULL),
                    format(context, "%zu bytes", texc_kernel_workspace_bytes(kernel)));
}

static void run_in_turn(void *calls, int count, void (*work)(void *, int), void *argument) {
    ++*(int *)calls;
    for (int i = 0; i < count; i++)
        work(argument, i);
}

TEST(the_caller_may_supply_the_workspace_and_the_threads) {
    const texc_program *program =
        parsed(context, "A: f32[400, 400]; T[i, j] = sum(k) A[i, k] * A[k, j]\n"
                        "Y[i:400] = T[i, 0] * T[0, i]");
    texc_options *options = new_options(context);
    texc_options_set_threads(options, 3);
    texc_options_set_as_written(options, true);
    const texc_kernel *kernel = compiled(context, program, options);
    KnownAnswer answer = known_answer_of(context, program, 1);
    char *workspace = allocate(context, texc_kernel_workspace_bytes(kernel) + 1, 1);
    float y[400];
    int calls = 0;
    CU_ASSERT(texc_kernel_run_with(kernel, answer.inputs, (void *[]){y}, workspace + 1, run_in_turn,
                                   &calls, NULL));
    CU_ASSERT(calls > 0 && texc_kernel_threads(kernel) == 3);
    for (int i = 0; i < COUNT_OF(y); i++)
        CU_ASSERT_EQUAL(y[i], answer.wanted[i]);
}

TEST(a_profile_times_each_step_under_its_name) {
    const texc_program *program = parsed(context, two_products);
    const texc_kernel *kernel = compiled(context, program, NULL);
    KnownAnswer answer = known_answer_of(context, program, 1);
    int last = texc_kernel_step_count(kernel) - 1;
    double *seconds = NEW_ARRAY(context, double, last + 1);
    void *output = allocate(context, answer.output_bytes, 1);
    CU_ASSERT(texc_kernel_profile(kernel, answer.inputs, &output, seconds, NULL));
    CU_ASSERT(last > 0 && seconds[0] > 0 && seconds[last] > 0);
    EXPECT_TEXT(texc_kernel_step_name(kernel, last), "Y");
    CU_ASSERT(texc_kernel_step_flops(kernel, last) > 0 && !texc_kernel_step_name(kernel, last + 1));
}

typedef struct {
    const char *activity;
    int calls, allowed;
} Watcher;

static bool watch(void *state, const char *activity, int64_t done, int64_t total) {
    Watcher *watcher = state;
    CU_ASSERT(done >= 0 && done <= total);
    return strcmp(activity, watcher->activity) != 0 || ++watcher->calls <= watcher->allowed;
}

TEST(compiling_and_tuning_can_be_cancelled) {
    const texc_program *program = parsed(context, two_products);
    const char *activities[] = {"compiling", "tuning"};
    for (int i = 0; i < COUNT_OF(activities); i++) {
        texc_options *options = new_options(context);
        texc_options_set_tune(options, 600 * i);
        texc_options_set_progress(options, watch, &(Watcher){activities[i], 0, i});
        texc_error *error = NULL;
        CU_ASSERT_PTR_NULL_FATAL(texc_compile(program, options, &error));
        CU_ASSERT_EQUAL(texc_error_get_kind(error), TEXC_ERROR_CANCELLED);
        texc_error_free(error);
    }
}

TEST(a_long_search_can_be_cancelled) {
    Text text = {0};
    append(context, &text, "T0: f32[64, 64]; W: f32[64, 64]\n");
    for (int i = 0; i < 3000; i++)
        append(context, &text, "T%d[i, j] = tanh(sum(k) T%d[i, k] * W[k, j])\n", i + 1, i);
    texc_options *options = new_options(context);
    texc_options_set_progress(options, watch, &(Watcher){"compiling", 0, 0});
    texc_error *error = NULL;
    CU_ASSERT(!texc_program_predict(parsed(context, text.chars), options, &(double){0}, &error));
    EXPECT_TEXT(take_error(context, &error), ": compiling was cancelled");
}

TEST(a_watched_run_has_the_results_and_the_errors_of_any_other) {
    enum { ROWS = 300, COLUMNS = 500 };
    texc_options *options = new_options(context);
    texc_options_set_threads(options, 2);
    texc_program *program =
        parsed(context, "X: f32[300, 500]; I: i32[300]\n"
                        "E[i, j] = exp(X[I[i], j])\n"
                        "P[i, j] = E[i, j] / sum(k) E[i, k]\n"
                        "H[t:300, j:500] = P[t, j] + (H[t - 1, 499 - j] if t >= 1)");
    texc_kernel *kernel = compiled(context, program, options);
    float *x = NEW_ARRAY(context, float, 3 * ROWS * COLUMNS);
    float *wanted = x + ROWS * COLUMNS, *found = wanted + ROWS * COLUMNS;
    int32_t rows[ROWS];
    for (int i = 0; i < ROWS * COLUMNS; i++)
        x[i] = (float)(i % 7), rows[i % ROWS] = 7 * i % ROWS;
    const void *inputs[] = {x, rows};
    Watcher patient = {"", 0, 0};
    CU_ASSERT(texc_kernel_run(kernel, inputs, (void *[]){wanted}, NULL));
    CU_ASSERT(texc_kernel_run_watched(kernel, inputs, (void *[]){found}, watch, &patient, NULL));
    CU_ASSERT(memcmp((void *)found, (void *)wanted, sizeof(float) * ROWS * COLUMNS) == 0);

    texc_error *error = NULL;
    rows[7] = ROWS;
    texc_kernel_run_watched(kernel, inputs, (void *[]){found}, watch, &patient, &error);
    EXPECT_CONTAINS(take_error(context, &error), "line 2");
    texc_kernel_run_watched(kernel, NULL, (void *[]){found}, watch, &patient, &error);
    EXPECT_CONTAINS(take_error(context, &error), "input X is NULL");
}

TEST(a_long_run_can_be_cancelled) {
    texc_options *options = new_options(context);
    texc_options_set_threads(options, 64);
    texc_program *program = parsed(context, "X: f32[300000]; Y[i] = sum(j) exp(X[i] * X[j])");
    float *x = NEW_ARRAY(context, float, 600000), *y = x + 300000;
    texc_error *error = NULL;
    texc_kernel_run_watched(compiled(context, program, options), (const void *[]){x}, (void *[]){y},
                            watch, &(Watcher){"running", 0, 1}, &error);
    EXPECT_TEXT(take_error(context, &error), ": the run was cancelled");
    int unwritten = 0;
    for (int i = 0; i < 300000; i++)
        unwritten += y[i] == 0;
    CU_ASSERT(unwritten > 0);
}

TEST(a_tuned_kernel_gives_the_same_values) {
    const texc_program *program = parsed(context, two_products);
    KnownAnswer answer = known_answer_of(context, program, 1);
    texc_options *options = new_options(context);
    texc_options_set_constant(options, "C", answer.inputs[2]);
    texc_options_set_tune(options, 0.5);
    CU_ASSERT(gives(compiled(context, program, options), &answer));
}

TEST(an_index_that_overflows_in_a_pass_is_refused_with_its_line) {
    static const char *const stages[] = {
        "Y[i:2] = T[576460752303423488*i, 3] if i < 1",
        "Y[i:2] = T[0, I[i] + 1152640029630136319*i]",
        ("Y[i:2] = T[576460752303423488*i, 3] if i < 1\n"
         "Z[i:2] = X[0, 1152640029630136319*i] if i < 1\noutput Z"),
    };
    for (int i = 0; i < COUNT_OF(stages); i++) {
        const char *source =
            format(context, "X: f32[4, 1024]; I: i64[2]\nT[r, c] = X[r, c] + 1\n%s\noutput T, Y",
                   stages[i]);
        texc_error *error = NULL;
        CU_ASSERT_PTR_NULL(texc_compile(parsed(context, source), NULL, &error));
        EXPECT_CONTAINS(take_error(context, &error),
                        "line 3, column 1: index arithmetic overflows");
    }
}
