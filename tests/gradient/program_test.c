// What a gradient looks like: its interface, its formulas and its cost.
#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "tests/gradient/support.h"

static const char *names_text(Context *context, const texc_program *program) {
    Text text = {0};
    for (int i = 0; i < texc_program_input_count(program); i++)
        append(context, &text, "%s ", texc_tensor_name(texc_program_input(program, i)));
    append(context, &text, "->");
    for (int i = 0; i < texc_program_output_count(program); i++)
        append(context, &text, " %s", texc_tensor_name(texc_program_output(program, i)));
    return text.chars;
}

static const char *interface_of(Context *context, const char *source, texc_gradient_part part) {
    return names_text(context, gradient(context, parsed(context, source), NULL, part));
}

static const char *gradient_text(Context *context, const char *source) {
    return shown(context, gradient(context, parsed(context, source), NULL, TEXC_GRADIENT_WHOLE),
                 "text", NULL);
}

static const char *attention(Context *context, const char *mask) {
    return format(context,
                  "size N = 4096; Q: f32[2, N, 32]; K: f32[2, N, 32]; V: f32[2, N, 32]\n"
                  "S[h, i, j] = (sum(d) Q[h, i, d] * K[h, j, d]) %s\n"
                  "M[h, i] = max(j) S[h, i, j]; E[h, i, j] = exp(S[h, i, j] - M[h, i])\n"
                  "Z[h, i] = sum(j) E[h, i, j]\n"
                  "Y[h, i, d] = (sum(j) E[h, i, j] * V[h, j, d]) / Z[h, i]",
                  mask);
}

TEST(by_default_every_float_that_can_change_has_a_gradient) {
    const char *source = "A: f16[4]; const K: f32[4]; L: i32[4]; B: f64; Unused: f32[2]\n"
                         "Y[i] = A[i] * K[L[i]] * B; N[i] = L[i] + 1; Z = bf16(B)";
    EXPECT_TEXT(interface_of(context, source, TEXC_GRADIENT_WHOLE),
                "A K L B Unused dY dZ -> dA dB dUnused");
    const char *text = gradient_text(context, source);
    EXPECT_CONTAINS(text, "dZ: bf16[]");
    EXPECT_CONTAINS(text, "dA[i:4] = f16(");
    EXPECT_CONTAINS(text, "dUnused[i0:2] = f32(0)");
}

TEST(the_caller_chooses_the_gradients_and_the_seeds) {
    texc_program *program = parsed(context, "A: f32; const K: f32; Y = A * K; Z = A + K");
    texc_program *chosen =
        kept_program(context, texc_program_gradient(program, NULL, NAMES("K", "A"), NAMES("Z"),
                                                    TEXC_GRADIENT_WHOLE, NULL));
    EXPECT_TEXT(names_text(context, chosen), "A K dZ -> dK dA");
}

TEST(names_that_are_taken_get_a_suffix) {
    EXPECT_TEXT(
        interface_of(context, "X: f32; dX: f32; dY: f32; Y = X * dX * dY", TEXC_GRADIENT_WHOLE),
        "X dX dY dY_2 -> dX_2 ddX ddY");
}

static const char *refusal(Context *context, const char *source, const char *const *wrt,
                           const char *const *of) {
    texc_error *error = NULL;
    texc_program_free(
        texc_program_gradient(parsed(context, source), NULL, wrt, of, TEXC_GRADIENT_WHOLE, &error));
    return take_error(context, &error);
}

TEST(a_request_that_makes_no_sense_is_refused) {
    const char *source = "Alpha: f32[4]; L: i32[4]; Y[i] = Alpha[L[i]]; N[i] = L[i] + 1";
    EXPECT_CONTAINS(refusal(context, source, NAMES("Alpah"), NULL), "did you mean Alpha");
    EXPECT_CONTAINS(refusal(context, source, NAMES("L"), NULL), "the input L is i32");
    EXPECT_CONTAINS(refusal(context, source, NULL, NAMES("N")), "the output N is i32");
    EXPECT_CONTAINS(refusal(context, source, NAMES("Alpha", "Alpha"), NULL), "Alpha twice");
    EXPECT_CONTAINS(refusal(context, source, (const char *[]){NULL}, NULL), "at least one input");
    EXPECT_CONTAINS(refusal(context, "L: i32; Y = f32(L)", NULL, NULL), "no input is a float");
    EXPECT_CONTAINS(refusal(context, "X: f32[4]; Y[i:4] = X[i + 1]", NULL, NULL), "X");
    texc_error *error = NULL;
    texc_program_gradient(parsed(context, source), NULL, NULL, NULL, 3, &error);
    EXPECT_CONTAINS(take_error(context, &error), "no part 3");
    texc_program_gradient(NULL, NULL, NULL, NULL, TEXC_GRADIENT_WHOLE, &error);
    EXPECT_CONTAINS(take_error(context, &error), "NULL");
}

TEST(a_gradient_outlives_its_source) {
    const char *source = "X: f32[2]; W: f32[2] = [3, 4]; Y[i] = X[i] * W[i]";
    texc_program *program = texc_program_parse(source, strlen(source), NULL, NULL);
    const texc_program *result = gradient(context, program, NULL, TEXC_GRADIENT_WHOLE);
    texc_program_free(program);
    EXPECT_CONTAINS(shown(context, result, "text", NULL), "W: f32[2] = [3, 4]");
}

TEST(equalities_are_solved) {
    static const char *const cases[][2] = {
        {"Y[i:3] = X[2*i + 1]", "dX[i:12] = dY[(i + 1)/2 - 1] if"},
        {"Y[a:3, b:4] = X[4*a + b]", "= dY[b/4, b%4]\n"},
        {"Y[i:12] = X[11 - i]", "= dY[11 - i]\n"},
        {"Y[i:24] = X[i//2]", "= sum(i_2:2) dY[2*i + i_2]\n"},
        {"Y[i:12] = X[(i + 3) % 12]", "= dY[(i + 9)%12]\n"},
        {"Y[i:10] = X[i] - 2 * X[i + 1] + X[i + 2]", "= dY[i] - dY[i - 1] * 2 + dY[i - 2]\n"},
        {"Y[i:12] = X[max(i - 1, 0)]", "= dY[i + 1] + (dY[0] if i < 1)\n"},
        {"L: i32[5]; Y[t] = X[L[t]]", "= sum(t:5) dY[t] if L[t] == x\n"},
        {"L: u8[12]; Y[s:5] = sum(i) X[i] if L[i] == s", "= dY[L[i]] if L[i] < 5\n"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        EXPECT_CONTAINS(gradient_text(context, format(context, "X: f32[12]; %s", cases[i][0])),
                        cases[i][1]);
}

TEST(the_value_of_a_stage_is_reused) {
    EXPECT_CONTAINS(gradient_text(context, "X: f32[4]; Y[i] = tanh(X[i])"),
                    "dX[i:4] = dY[i] * (1 - Y[i] * Y[i])");
    EXPECT_CONTAINS(gradient_text(context, "X: f32[4]; Y[i] = exp(X[i])"),
                    "dX[i:4] = dY[i] * Y[i]");
}

TEST(a_maximum_that_only_keeps_numbers_in_range_has_no_adjoint) {
    static const char *const stable[] = {
        "E[i] = exp(X[i] - M); Y[i] = E[i] / sum(k) E[k]",
        "Y = M + log(sum(i) exp(X[i] - M))",
        "B = max(M, -1e30); Y[i] = (X[i] - B) / 2 - log(sum(k) exp((X[k] - B) / 2))",
    };
    for (int i = 0; i < COUNT_OF(stable); i++) {
        const char *text =
            gradient_text(context, format(context, "X: f32[9]; M = max(i) X[i]; %s", stable[i]));
        EXPECT(!strstr(text, "ties"), "%s", text);
    }
    EXPECT_CONTAINS(
        gradient_text(context, "X: f32[9]; M = max(i) X[i]; Y = 2 * M + log(sum(i) exp(X[i] - M))"),
        "ties");
}

static const texc_kernel *kernel_of(Context *context, const texc_program *program, int threads) {
    texc_options *options = new_options(context);
    texc_options_set_threads(options, threads);
    return compiled(context, program, options);
}

TEST(a_gradient_costs_a_small_multiple_of_its_program) {
    static const char *const sources[] = {
        "A: f32[32, 8] pad [1, 0]; K: f32[3, 8, 8]; Y[h:16, f] = sum(r, c) A[2*h + r - 1, c] * "
        "K[r, c, f]",
        "A: f32[40, 8]; K: f32[3, 8, 8]; Y[h:12, f] = sum(r, c) A[3*h + 2*r, c] * K[r, c, f]",
        "A: f32[34, 16]; K: f32[3, 4, 16]; Y[h:32, f] = sum(r, c) A[h + r, 4*(f//4) + c] * K[r, c, "
        "f]",
        "A: f32[32, 32]; K: f32[4, 4, 8]; Y[p:64, f] = sum(r, s) A[4*(p//8) + r, 4*(p%8) + s] * "
        "K[r, s, f]",
        "A: f32[64, 8]; K: f32[5, 8, 8]; Y[h:64, f] = sum(r, c) A[clamp(h + r - 2, 0, 63), c] * "
        "K[r, c, f]",
    };
    for (int i = 0; i < COUNT_OF(sources); i++) {
        const texc_program *program = parsed(context, sources[i]);
        double ratio = texc_kernel_flops(kernel_of(
                           context, gradient(context, program, NULL, TEXC_GRADIENT_WHOLE), 1)) /
                       texc_kernel_flops(kernel_of(context, program, 1));
        EXPECT(ratio < 2.3, "%s costs %g times as much", sources[i], ratio);
    }
}

TEST(running_folds_have_gradients_in_linear_time) {
    static const char *const folds[] = {"sum(k) exp(X[k]) if k <= j",
                                        "prod(k) X[k] if k < j else 1",
                                        "max(k) X[k] if k >= j else -inf"};
    for (int i = 0; i < COUNT_OF(folds); i++) {
        const texc_program *program =
            parsed(context, format(context, "X: f32[4000]; Y[j:4000] = %s", folds[i]));
        double flops = texc_kernel_flops(
            kernel_of(context, gradient(context, program, NULL, TEXC_GRADIENT_WHOLE), 1));
        EXPECT(flops < 50 * 4000, "%s takes %g operations", folds[i], flops);
    }
}

TEST(the_forward_half_saves_what_is_dear_and_not_large) {
    const char *layers =
        "X: f32[64, 64]; W: f32[64, 64]; B: f32[64]\n"
        "G[i, j] = (sum(k) X[i, k] * W[k, j]) + B[j]; H[i, j] = G[i, j] * G[i, j]\n"
        "Y[i, j] = sum(k) H[i, k] * W[k, j]";
    EXPECT_TEXT(interface_of(context, layers, TEXC_GRADIENT_FORWARD), "X W B -> Y G");
    EXPECT_TEXT(interface_of(context, layers, TEXC_GRADIENT_BACKWARD), "X W G dY -> dX dW dB");
    EXPECT_TEXT(interface_of(context, attention(context, ""), TEXC_GRADIENT_BACKWARD),
                "Q K V Y M Z dY -> dQ dK dV");
}

TEST(an_extreme_is_found_again_from_the_terms_that_it_is_compared_with) {
    const char *nearest = "X: f32[500, 8]; C: f32[100, 8]; Y[i] = min(c) sum(d) X[i, d] * C[c, d]";
    EXPECT_TEXT(interface_of(context, nearest, TEXC_GRADIENT_BACKWARD), "X C dY -> dX dC");
}

TEST(no_part_of_the_gradient_of_attention_stores_the_square) {
    static const char *const masks[] = {"", "if j <= i else -inf", "if 0 <= i - j < 128 else -inf"};
    for (int i = 0; i < COUNT_OF(masks); i++)
        for (int part = TEXC_GRADIENT_WHOLE; part <= TEXC_GRADIENT_BACKWARD; part++) {
            const texc_program *program = parsed(context, attention(context, masks[i]));
            texc_options *options = new_options(context);
            texc_options_set_cpu(options, i == 1 ? "icelake-server" : "znver3");
            int threads = 1 + part % 2;
            texc_options_set_threads(options, threads);
            const char *schedule =
                shown(context, gradient(context, program, NULL, part), "schedule", options);
            double workspace =
                strtod(strstr(schedule, "\nworkspace: ") + strlen("\nworkspace: "), NULL);
            double scratch = strtod(strstr(schedule, "\nscratch: ") + strlen("\nscratch: "), NULL);
            EXPECT(workspace + threads * scratch < 4096.0 * 4096 * sizeof(float) / 3,
                   "part %d of '%s' needs %g and %g bytes", part, masks[i], workspace, scratch);
        }
}

static const char *unrolled(Context *context, int steps) {
    Text text = {0};
    append(context, &text, "X: f32[%d, 4]; W: f32[4, 4]; H0[d] = X[0, d]\n", steps);
    for (int t = 1; t < steps; t++)
        append(context, &text, "H%d[d] = tanh(X[%d, d] + (sum(k) W[d, k] * H%d[k]))\n", t, t,
               t - 1);
    return text.chars;
}

TEST(a_tensor_may_have_many_readers) {
    parsed(context, gradient_text(context, unrolled(context, 1100)));
}

TEST(a_slice_of_a_gradient_adds_only_its_own_term) {
    const char *text = shown(
        context,
        gradient(context, parsed(context, unrolled(context, 40)), NAMES("X"), TEXC_GRADIENT_WHOLE),
        "simplified", NULL);
    EXPECT_CONTAINS(text, "dX[25, d] for d:4 = dH25_sum[d]\n");
}

TEST(the_stages_before_a_stencil_do_not_test_each_of_its_taps) {
    const char *source = "X: f32[9, 9, 9]; T[a, b, c] = exp(X[a, b, c])\n"
                         "Y[i:7, j:7, k:7] = T[i, j+1, k+1] + T[i+2, j+1, k+1] + T[i+1, j, k+1] + "
                         "T[i+1, j+2, k+1] + T[i+1, j+1, k] + T[i+1, j+1, k+2] - T[i+1, j+1, k+1]";
    EXPECT_CONTAINS(gradient_text(context, source), "= dT[a, b, c] * T[a, b, c]\n");
}

TEST(a_gradient_with_too_many_stages_is_refused) {
    texc_error *error = NULL;
    CU_ASSERT(!texc_program_gradient(parsed(context, unrolled(context, 7000)), NULL, NULL, NULL,
                                     TEXC_GRADIENT_WHOLE, &error));
    EXPECT_TEXT(texc_error_message(error),
                "the gradient is too large: the program has more than 20000 stages");
    texc_error_free(error);
}
