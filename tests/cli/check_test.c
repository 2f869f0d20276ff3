#include "tests/cli/command.h"

TEST(check_matches_inputs_by_name) {
    enter_folder(context);
    write_text(
        "turned.tx",
        "B: f32[3, 2]\nA: f32[2, 3]\nT[j, i] = sum(k) B[k, j] * A[i, k]\nZ[i, j] = T[j, i]\n");
    EXPECT_TEXT(EXPECT_STATUS(TEXC("check", "product.tx", "turned.tx"), 0).out,
                "turned.tx agrees with product.tx on all 4 elements, on 16 sets of inputs\n  max "
                "error 0\n");
    write_text("renamed.tx", "X: f32[2, 3]\nY[i, j] = X[i, j]\n");
    EXPECT_CONTAINS(EXPECT_STATUS(TEXC("check", "copy.tx", "renamed.tx"), 1).err,
                    "X of renamed.tx is not in copy.tx");
}

TEST(check_names_the_first_difference) {
    static const char *const cases[][2] = {
        {"A: f32[2, 3]\nY[i, j] = A[i, j] + i*j",
         "2 of 6 elements differ; the first: Y[1, 1] is 5, not 4"},
        {"A: f32[2, 3]\nY[i, j] = A[i, j] * A[i, j] / A[i, j] if i + j < 1 else A[i, j]",
         "1 of 6 elements differ; the first: Y[0, 0] is "},
        {"A: f32[2, 3]\nY[j, i] = A[i, j]", "output Y is f32[3, 2], not f32[2, 3]"},
        {"A: f32[6]\nY[i:2, j:3] = A[3*i + j]", "input A is f32[6], not f32[2, 3]"},
        {"A: f32[2, 3]\nY[i, j] = A[i, j]\nZ[i, j] = -A[i, j]", "it has 2 outputs, not 1"},
    };
    enter_folder(context);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text("other.tx", cases[i][0]);
        CommandResult checked = TEXC("check", "copy.tx", "other.tx", "--input", "A=iota");
        EXPECT_CONTAINS(EXPECT_STATUS(checked, 1).out, cases[i][1]);
    }
    CommandResult checked = TEXC("check", "copy.tx", "copy.tx", "other.tx", "--json");
    EXPECT(cJSON_IsFalse(json_at(context, checked, "same")) &&
               cJSON_IsTrue(json_at(context, checked, "files/0/same")),
           "%s", checked.out);
}

TEST(comparison_is_exact_for_integers_and_lets_nan_match_nan) {
    enter_folder(context);
    write_text("a.tx", "A: f32[4]\nY[i] = A[i] + 1000000\n");
    write_text("b.tx", "A: f32[4]\nY[i] = A[i] + 1000001\n");
    EXPECT_STATUS(TEXC("check", "a.tx", "b.tx"), 0);
    EXPECT_STATUS(TEXC("check", "a.tx", "b.tx", "--tolerance", "1e-8"), 1);
    EXPECT_STATUS(TEXC("check", "a.tx", "b.tx", "--tolerance", "0"), 1);
    EXPECT_STATUS(TEXC("check", "a.tx", "b.tx", "--dtype", "i32"), 1);
    write_text("nan.tx", "A: f32[40]\nY[i] = sqrt(A[i])\n");
    EXPECT_STATUS(TEXC("check", "nan.tx", "nan.tx"), 0);
    write_text("a.tx", "A: f32[4]\nY[i] = 1 / A[i]\n");
    write_text("b.tx", "A: f32[4]\nY[i] = 2 / A[i]\n");
    EXPECT_CONTAINS(TEXC("check", "a.tx", "b.tx", "--input", "A=iota").out,
                    "3 of 4 elements differ");
}

// Each formula ends a program that declares X: f32[8, 16].
static CommandResult check_formulas(Context *context, const char *const *formulas,
                                    const char *const *options) {
    write_text("a.tx", format(context, "X: f32[8, 16]\n%s", formulas[0]));
    write_text("b.tx", format(context, "X: f32[8, 16]\n%s", formulas[1]));
    return TEXC("check", "a.tx", "b.tx", options[0], options[1]);
}

TEST(check_finds_differences_at_other_scales) {
    static const char *const cases[][2] = {
        {"Y[i, j] = relu(X[i, j])", "Y[i, j] = min(max(X[i, j], 0), 6)"},
        {"Y[i, j] = X[i, j]", "Y[i, j] = max(X[i, j], -65504)"},
        {"Y[i, j] = X[i, j] / (abs(X[i, j]) + 1e-12)", "Y[i, j] = X[i, j] / (abs(X[i, j]) + 1e-9)"},
        {"Y[i, j] = exp(X[i, j])", "Y[i, j] = exp(min(X[i, j], 20))"},
        {"Y[i, j] = sqrt(X[i, j] + 2)", "Y[i, j] = sqrt(abs(X[i, j] + 2))"},
        {"Y[i, j] = relu(X[i, j] - 50)", "Y[i, j] = 2 * relu(X[i, j] - 50)"},
    };
    enter_folder(context);
    for (int i = 0; i < COUNT_OF(cases); i++)
        EXPECT_CONTAINS(
            EXPECT_STATUS(check_formulas(context, cases[i], WORDS("--dtype", "f32")), 1).out,
            ", on random inputs in [");
    EXPECT_CONTAINS(check_formulas(context, cases[0], WORDS("--const", "X")).out, "differs");
    EXPECT_CONTAINS(check_formulas(context, cases[1], WORDS("--dtype", "i32")).out, "differs");
}

TEST(check_takes_no_rounding_or_overflow_for_a_difference) {
    static const char *const cases[][2] = {
        {"S[i] = sum(k) exp(X[i, k]); Y[i, j] = exp(X[i, j]) / S[i]",
         "M[i] = max(k) X[i, k]; E[i, j] = exp(X[i, j] - M[i]); S[i] = sum(k) E[i, k]\n"
         "Y[i, j] = E[i, j] / S[i]"},
        {"Y[i, j] = tanh(X[i, j])", "Y[i, j] = (exp(2 * X[i, j]) - 1) / (exp(2 * X[i, j]) + 1)"},
        {"Y[i, j] = log(1 + exp(X[i, j]))",
         "Y[i, j] = relu(X[i, j]) + log(1 + exp(-abs(X[i, j])))"},
        {"Y[i, j] = (X[i, j] + 1) * (X[i, j] + 1) - X[i, j] * X[i, j]",
         "Y[i, j] = 2 * X[i, j] + 1"},
        {"Y[i, j] = X[i, j] + 0.1 + 0.2 - 0.3", "Y[i, j] = X[i, j]"},
        {"Y[i, j] = floor(X[i, j] * 0.1 * 10)", "Y[i, j] = floor(X[i, j])"},
        {"Y[i, j] = sqrt(x * x + 1) - x where x = X[i, j]",
         "Y[i, j] = 1 / (sqrt(x * x + 1) + x) where x = X[i, j]"},
        {"Y[i, j] = log(exp(X[i, j]))", "Y[i, j] = X[i, j]"},
        {"Y[i, j] = 1 - 1 / (1 + exp(X[i, j]))", "Y[i, j] = 1 / (1 + exp(-X[i, j]))"},
        {"Y[i] = sum(k) log(X[i, k])", "Y[i] = sum(k:16) log(X[i, 15 - k])"},
    };
    enter_folder(context);
    for (int i = 0; i < 2 * COUNT_OF(cases); i++)
        EXPECT_CONTAINS(
            check_formulas(context, cases[i / 2], WORDS("--dtype", i % 2 ? "f64" : "f32")).out,
            "agrees");
}

TEST(outputs_that_show_nothing_do_not_pass) {
    static const char *const cases[][2] = {
        {"Y[i, j] = log(-2 - abs(X[i, j]))", "Y[i, j] = sqrt(-1 - abs(X[i, j]))"},
        {"Y[i, j] = exp(200 + abs(X[i, j]))", "Y[i, j] = exp(300 + abs(X[i, j]))"},
        {"Y[i, j] = exp(-200 - abs(X[i, j]))", "Y[i, j] = exp(-300 - abs(X[i, j]))"},
        {"Y[i, j] = log(-2 - abs(X[i, j])); Z[i] = X[i, 0]",
         "Y[i, j] = sqrt(-1 - abs(X[i, j])); Z[i] = X[i, 0]"},
        {"Y[i:0] = X[i, 0]", "Y[i:0] = X[i, 1]"},
    };
    enter_folder(context);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        CommandResult checked = check_formulas(context, cases[i], WORDS("--dtype", "f32"));
        EXPECT_CONTAINS(EXPECT_STATUS(checked, 1).out, "b.tx cannot be compared with a.tx");
    }
    EXPECT_STATUS(TEXC("check", "copy.tx", "copy.tx", "--input", "A=zeros"), 1);
    write_text("nan.tx", "X: f32[4]; Y[i] = sqrt(-1 - abs(X[i]))");
    EXPECT_CONTAINS(EXPECT_STATUS(TEXC("run", "nan.tx", "--check"), 1).out,
                    "INCONCLUSIVE: every element of Y is NaN or infinite");
    EXPECT_STATUS(TEXC("run", "copy.tx", "--check", "--input", "A=zeros"), 0);
}

TEST(the_reference_allows_an_overflow_that_the_type_has) {
    enter_folder(context);
    write_text("over.tx", "X: f32[64]; Y[i] = log(1 + exp(200 * X[i]))");
    EXPECT_CONTAINS(TEXC("run", "over.tx", "--check").out, "agrees");
}

TEST(padding_and_comparisons_of_indices_are_masks_too) {
    enter_folder(context);
    write_text("padded.tx", "A: f32[5] pad [20]; B: f32[9] pad [20]; Y = sum(i:17) A[i] / B[i]");
    EXPECT_STATUS(TEXC("run", "padded.tx", "--check"), 0);
    write_text("tested.tx", "X: f32[16]; Y = sum(i) sqrt(X[i] * X[i] + 3 - i) * less(i, 3)");
    EXPECT_STATUS(TEXC("run", "tested.tx", "--check"), 0);
}

TEST(a_row_that_is_masked_throughout_may_be_zero_or_nan) {
    enter_folder(context);
    write_text("masked.tx", "X: f32[8, 16]; S[i, j] = X[i, j] if j < i else -inf\n"
                            "M[i] = max(j) S[i, j]; E[i, j] = exp(S[i, j] - M[i])");
    EXPECT_CONTAINS(EXPECT_STATUS(TEXC("run", "masked.tx", "--check"), 0).out, "= 0 0 0");
    write_text("plain.c", "#include <math.h>\n"
                          "void texc_hand_kernel(const void *const *in, void *const *out) {\n"
                          "    const float *x = in[0]; float *e = out[0];\n"
                          "    for (int i = 0; i < 8; i++, x += 16, e += 16) {\n"
                          "        float peak = -INFINITY;\n"
                          "        for (int j = 0; j < i; j++) peak = fmaxf(peak, x[j]);\n"
                          "        for (int j = 0; j < 16; j++)\n"
                          "            e[j] = expf((j < i ? x[j] : -INFINITY) - peak);\n"
                          "    }\n"
                          "}\n");
    EXPECT_STATUS(TEXC("bench", "masked.tx", "--vs", "plain.c", "--time", "0"), 0);
}

TEST(large_elements_do_not_excuse_small_ones) {
    static const char *const cases[][2] = {
        {"Y[i, j] = X[i, j] if j <= i else -1e30", "Y[i, j] = -X[i, j] if j <= i else -1e30"},
        {"Y[i, j] = X[i, j] if j <= i else -1e9", "Y[i, j] = X[i, j] + 100 if j <= i else -1e9"},
        {"Y[i, j] = relu(X[i, j]) if j <= i else -1e30",
         "Y[i, j] = min(relu(X[i, j]), 6) if j <= i else -1e30"},
        {"Y[i, j] = X[i, j] if i < 1 else 1e9 * X[i, j]",
         "Y[i, j] = 1.01 * X[i, j] if i < 1 else 1e9 * X[i, j]"},
        {"Y[i, j] = exp(X[i, j] + 5 * i)", "Y[i, j] = exp(X[i, j] + 5 * i) if i > 0 else 0"},
    };
    enter_folder(context);
    for (int i = 0; i < COUNT_OF(cases); i++)
        EXPECT_CONTAINS(check_formulas(context, cases[i], WORDS("--dtype", "f32")).out, "differs");
}

TEST(large_sums_may_cancel_beside_a_fill) {
    enter_folder(context);
    write_text("a.tx", "A: f32[64, 256]; const B: f32[256, 64]\n"
                       "S[i, j] = sum(k) 1e6 * A[i, k] * B[k, j]\n"
                       "Y[i, j] = relu(S[i, j]) if j <= i else -1e30");
    write_text("b.tx", "A: f32[64, 256]; const B: f32[256, 64]\n"
                       "S[i, j] = sum(k:256) A[i, 255 - k] * B[255 - k, j]\n"
                       "Y[i, j] = relu(1e6 * S[i, j]) if j <= i else -1e30");
    EXPECT_STATUS(TEXC("check", "a.tx", "b.tx"), 0);
    EXPECT_STATUS(TEXC("run", "a.tx", "--check"), 0);
}

TEST(a_hand_kernel_is_checked_beside_a_fill_and_at_other_scales) {
    static const char *const cases[][3] = {
        {"X[i] if i < 9 else -1e9", "i < 9 ? 0 : -1e9f", "is wrong"},
        {"X[i] if i < 9 else -1e9", "i < 9 ? x : -1e9f", NULL},
        {"relu(X[i])", "fminf(fmaxf(x, 0), 6)", "is wrong: on random inputs in [-8, 8)"},
        {"X[i] / (abs(X[i]) + 1e-12)", "x / (fabsf(x) + 1e-7f)", "is wrong"},
        {"tanh(X[i])", "(expf(2 * x) - 1) / (expf(2 * x) + 1)", NULL},
        {"sqrt(X[i] * X[i] + 1) - X[i]", "x > 0 ? 1 / (hypotf(x, 1) + x) : hypotf(x, 1) - x", NULL},
    };
    enter_folder(context);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text("p.tx", format(context, "X: f32[64]; Y[i] = %s", cases[i][0]));
        write_text("h.c", format(context,
                                 "#include <math.h>\n"
                                 "void texc_hand_kernel(const float **in, float **out) {\n"
                                 "for (int i = 0; i < 64; i++) {\n"
                                 "float x = in[0][i]; out[0][i] = %s; } }\n",
                                 cases[i][1]));
        CommandResult raced = TEXC("bench", "p.tx", "--vs", "h.c", "--time", "0.001");
        EXPECT_STATUS(raced, cases[i][2] != NULL);
        if (cases[i][2])
            EXPECT_CONTAINS(raced.err, cases[i][2]);
    }
}

TEST(a_size_is_for_the_files_that_have_it_and_a_schedule_is_no_program) {
    enter_folder(context);
    write_text("sized.tx", "A: f32[N, 3]; Y[i, j] = A[i, j]");
    EXPECT_STATUS(TEXC("check", "copy.tx", "sized.tx", "--size", "N=2"), 0);
    EXPECT_CONTAINS(EXPECT_STATUS(TEXC("check", "copy.tx", "copy.tx", "--size", "N=2"), 2).err,
                    "N");
    CommandResult tuned = TEXC("run", "copy.tx", "--save-schedule", "copy.json", "--tune", "0.01");
    EXPECT_CONTAINS(tuned.err, "; kept\n");
    write_text("product.tx", "A: f32[2, 3]; Y[i, j] = A[i, j] * 1");
    EXPECT_STATUS(TEXC("check", ".", "--size", "N=2"), 0);
    EXPECT_REFUSAL(TEXC("run", "copy.json"), "give it as --schedule FILE");
}
