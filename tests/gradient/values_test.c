// What finite differences cannot judge: kinks, ties, zeros and NaN. Each case is a program of one
// input X, and runs in the interpreter and compiled, with every dY equal to 1.
#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "tests/gradient/support.h"

static const char *elements_text(Context *context, const double *elements, int64_t count) {
    Text text = {0};
    for (int64_t at = 0; at < count; at++)
        append(context, &text, "%s%.6g", at > 0 ? " " : "", elements[at] + 0.0);
    return text.chars;
}

// The derivative of this order, summed over all its axes but one.
static void expect_derivative(Context *context, int order, const char *stages, const char *x,
                              const char *wanted) {
    LIST(double) elements = {0};
    for (char *next = (char *)x; *next;)
        PUSH(context, elements, strtod(next, &next));
    const texc_program *program =
        parsed(context, format(context, "X: f64[%d]\n%s", elements.count, stages));
    for (int i = 0; i < order; i++)
        program = gradient(context, program, NAMES("X"), TEXC_GRADIENT_WHOLE);

    LIST(const void *) inputs = {0};
    PUSH(context, inputs, elements.items);
    for (int i = 1; i < texc_program_input_count(program); i++) {
        int64_t size = texc_tensor_elements(texc_program_input(program, i));
        double *ones = NEW_ARRAY(context, double, size);
        for (int64_t at = 0; at < size; at++)
            ones[at] = 1;
        PUSH(context, inputs, ones);
    }
    double *interpreted = NEW_ARRAY(context, double, elements.count);
    double *run = NEW_ARRAY(context, double, elements.count);
    EXPECT(
        texc_program_evaluate(program, inputs.items, 0, NULL, elements.count, interpreted, NULL) &&
            texc_kernel_run(compiled(context, program, NULL), inputs.items, (void *[]){run}, NULL),
        "%s fails", stages);
    EXPECT_TEXT(elements_text(context, interpreted, elements.count), wanted);
    EXPECT_TEXT(elements_text(context, run, elements.count), wanted);
}

static void expect_slopes(Context *context, const char *stages, const char *x, const char *wanted) {
    expect_derivative(context, 1, stages, x, wanted);
}

TEST(relu_and_abs_have_no_slope_at_zero) {
    expect_slopes(context, "Y[i] = relu(X[i])", "-1 0 2", "0 0 1");
    expect_slopes(context, "Y[i] = abs(X[i])", "-1 0 2", "-1 0 1");
}

TEST(many_slices_may_overlap_and_leave_gaps) {
    enum { SLICES = 20, LENGTH = 3 * SLICES + 2 };
    double slopes[LENGTH] = {0};
    Text text = {0};
    append(context, &text, "Y = 0");
    for (int slice = 0; slice < SLICES; slice++) {
        int width = 1 + slice % 5;
        append(context, &text, " + %d * (sum(k:%d) X[k + %d])", slice + 2, width, 3 * slice);
        for (int k = 0; k < width; k++)
            slopes[3 * slice + k] += slice + 2;
    }
    const char *wanted = elements_text(context, slopes, LENGTH);
    expect_slopes(context, text.chars, wanted, wanted); // which are the same at any X
}

TEST(a_guard_may_have_more_alternatives_than_an_index_has_room_for) {
    enum { ALTERNATIVES = 150, LENGTH = 3 * ALTERNATIVES };
    double slopes[LENGTH] = {0};
    Text text = {0};
    append(context, &text, "Y[i] = X[i] if i == 0");
    for (int at = 0; at < LENGTH; at += 3) {
        append(context, &text, " or i == %d", at);
        slopes[at] = 1;
    }
    const char *wanted = elements_text(context, slopes, LENGTH);
    expect_slopes(context, text.chars, wanted, wanted);
}

TEST(ties_share_equally) {
    expect_slopes(context, "Y[i] = max(X[i], 1) + 10 * min(X[i], 1)", "0 1 2", "10 5.5 1");
    expect_slopes(context, "Y = max(i) X[i]", "3 1 3 3 3", "0.25 0 0.25 0.25 0.25");
    expect_slopes(context, "Y = min(i) X[i] * X[i] + 1", "-2 2 3", "-2 2 0");
    expect_slopes(context, "Y[h:2] = max(r:3) X[2*h + r - 1] if 2*h + r >= 1 else -inf", "5 5 1 5",
                  "0.5 1 0 0.5");
}

TEST(ties_in_a_running_extreme_share_equally) {
    expect_slopes(context, "Y[j:6] = max(k) X[k] if k <= j else -inf", "2 2 1 2 5 5",
                  "2.33333 1.33333 0 0.333333 1.5 0.5");
    expect_slopes(context, "Y[j:7] = min(k) X[k] if k > j else inf", "0 7 1 4 1 4 4",
                  "0 0 1 0 3 0.5 1.5");
}

TEST(a_product_has_slopes_at_its_zeros) {
    const char *product = "Y = prod(i) X[i]";
    expect_slopes(context, product, "2 3 4", "12 8 6");
    expect_slopes(context, product, "2 0 4", "0 8 0");
    expect_slopes(context, product, "0 0 4", "0 0 0");
    expect_derivative(context, 2, product, "2 0 4", "4 6 2");
    expect_derivative(context, 2, product, "0 0 4", "4 4 0");
    expect_slopes(context, "Y[j:6] = prod(k) X[k] if k <= j else 1", "2 0 3 1 1 0", "1 20 0 0 0 0");
}

TEST(powers_have_slopes_at_zero) {
    expect_slopes(context, "Y[i] = X[i] ** 2 + X[i] ** 1 + X[i] ** 0", "0 3", "1 7");
    expect_slopes(context, "Y = pow(X[0], X[1])", "0 2", "0 0");
    expect_slopes(context, "Y = pow(X[0], X[1])", "0 0", "0 0");
}

TEST(a_sigmoid_has_no_slope_where_exp_overflows) {
    expect_slopes(context, "Y[i] = sigmoid(X[i])", "-1000 0 1000", "0 0.25 0");
    expect_slopes(context, "Y[i] = X[i] / (1 + exp(-X[i]))", "-1000 0 1000", "0 0.5 1");
}

TEST(steps_and_integers_have_no_slope) {
    expect_slopes(context, "Y[i] = floor(X[i]) + round(X[i]) + sign(X[i]) + i32(X[i]) + (X[i] > 1)",
                  "0.3 -2.7", "0 0");
    expect_slopes(context, "Y[i] = f64(f16(X[i]) * 3)", "0.3 -2.7", "3 3");
}

TEST(what_a_guard_leaves_out_adds_nothing) {
    expect_slopes(context, "Y[i] = sqrt(X[i]) if X[i] > 0", "4 0 -1 nan", "0.25 0 0 0");
    expect_slopes(context, "Y[i] = select(X[i] > 0, sqrt(X[i]), 0)", "4 0 -1", "0.25 0 0");
    expect_slopes(context, "Y[i] = (r if X[i] > 2) + (3 * r if 0 < X[i] < 2) where r = sqrt(X[i])",
                  "4 1 -1", "0.25 1.5 0");
    expect_slopes(context, "Y = sum(i, j) X[i] * X[j] if i < 2 and j < 2", "1 2 nan", "6 6 0");
}

TEST(a_guard_also_leaves_out_the_stages_before_it) {
    expect_slopes(context, "T[i] = sqrt(X[i]); U[i] = 2 * T[i]; Y[i] = U[i] if X[i] > 0", "4 0 -1",
                  "0.5 0 0");
    expect_slopes(context, "T[i] = log(X[i]); Y[j:2] = sum(k) T[k] if k <= j", "1 2 0", "2 0.5 0");
    expect_slopes(context, "S[i, j] = sum(k:1) X[i] * X[j]; Y = sum(i, j) S[i, j] if max(i, j) < 2",
                  "1 2 nan", "6 6 0");
}

TEST(an_element_that_nothing_uses_may_read_outside) {
    expect_slopes(context, "T[i:3] = X[i] * X[i + 1]; Y[i:2] = T[i] * T[i]", "1 2 3", "8 40 24");
}
