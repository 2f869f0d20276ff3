// Rewrites that look harmless and change the answer.
#include <math.h>

#include "base/integers.h"
#include "tests/pitfalls/formula.h"

TEST(the_padding_of_a_stage_is_zero_whatever_its_formula) {
    EXPECT_FLOATS(RUN("X: f32[3]; T[i] pad [1] = X[i] + 1; Y[i:-1..4] = T[i]", FLOATS(1, 2, 3)),
                  FLOATS(0, 2, 3, 4, 0));
}

TEST(an_infinite_weight_shows_wherever_it_meets_the_input) {
    Floats found = RUN("X: f32[35] pad [1]; W: f32[3]; Y[i:35] = sum(r) X[i + r - 1] * W[r]",
                       repeat(context, FLOATS(1), 35), FLOATS(INFINITY, 2, 3));
    EXPECT_FLOATS(LIST_OF(Floats, found.items + 1, 34), repeat(context, FLOATS(INFINITY), 34));
    // Its product with the padding is either made or skipped.
    EXPECT(isnan(found.items[0]) || found.items[0] == 5, "the border is %g", found.items[0]);
}

TEST(a_guard_hides_an_infinity_that_a_zero_factor_would_not) {
    EXPECT_FLOATS(RUN("X: f32[3] pad [1]; W: f32[3]\n"
                      "P[i] = X[i - 1] * W[i]; Y[i] = P[i] if i >= 1",
                      FLOATS(1, 2, 3), FLOATS(INFINITY, 4, 5)),
                  FLOATS(0, 4, 10));
    EXPECT_FLOATS(RUN("X: f32[2, 2]; V: f32[2, 2]\n"
                      "Y[i] = sum(j) (X[i, j] if j <= i) * V[i, j] if j <= i",
                      FLOATS(1, 2, 3, 4), FLOATS(5, NAN, 6, 7)),
                  FLOATS(5, 46));
}

TEST(a_guard_is_kept_where_it_only_repeats_the_padding) {
    EXPECT_FLOATS(RUN("X: f32[3] pad [1]; W: f32[2]\n"
                      "Y[h:1] = sum(r) X[h + r - 1] * W[r] if h + r >= 1",
                      FLOATS(1, 2, 3), FLOATS(INFINITY, 5)),
                  FLOATS(5));
    Floats found = RUN("X: f32[9, 40] pad [1, 1]; W: f32[3, 3]\n"
                       "Y[h:9, w:40] = sum(r, s) X[h + r - 1, w + s - 1] * W[r, s] if w + s >= 1",
                       repeat(context, FLOATS(1), 360), FLOATS(1, 1, 1, INFINITY, 1, 1, 1, 1, 1));
    EXPECT(found.items[40] == 6, "the border is %g", found.items[40]);
}

TEST(a_guard_that_keeps_a_load_safe_is_not_padding) {
    EXPECT_FLOATS(RUN("X: f32[3]; W: f32[2]\n"
                      "Y[h:3] = (sum(r) X[h - 1] * W[r] if h >= 1) + (X[h - 1] if h >= 1)",
                      FLOATS(1, 2, 3), FLOATS(INFINITY, 1)),
                  FLOATS(0, INFINITY, INFINITY));
    // So many outputs share each sum that it is tabulated.
    EXPECT_FLOATS(RUN("X: f32[2]; W: f32[2]; Y[j:30000, h:2] = sum(r) X[h - r] * W[r] if r <= h",
                      FLOATS(2, 3), FLOATS(5, INFINITY)),
                  repeat(context, FLOATS(10, INFINITY), 60000));
}

TEST(not_a_number_is_never_lost) {
    Floats input = repeat(context, FLOATS(NAN, -1, 2, -INFINITY, INFINITY), 35);
    EXPECT_FLOATS(RUN("X: f32[35]; Y[i] = relu(X[i])", input),
                  repeat(context, FLOATS(NAN, 0, 2, 0, INFINITY), 35));
    EXPECT_FLOATS(RUN("X: f32[35]; Y[i] = X[i] - X[i]", input),
                  repeat(context, FLOATS(NAN, 0, 0, NAN, NAN), 35));
    EXPECT_FLOATS(RUN("X: f32[35]; Y[i] = 0 * X[i]", input),
                  repeat(context, FLOATS(NAN, 0, 0, NAN, NAN), 35));
    EXPECT_FLOATS(RUN("X: f32[35]; Y = max(i) X[i]", input), FLOATS(NAN));
}

TEST(a_bias_is_added_once_however_the_sum_is_blocked) {
    static const int lengths[] = {3, 5000};
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        int k = lengths[i];
        const char *source = format(context,
                                    "A: f32[19, %d]; B: f32[%d, 67]\n"
                                    "P[i, j] = sum(k) A[i, k] * B[k, j]; Y[i, j] = P[i, j] + 10",
                                    k, k);
        EXPECT_FLOATS(
            RUN(source, repeat(context, FLOATS(1), 19 * k), repeat(context, FLOATS(1), k * 67)),
            repeat(context, FLOATS((float)k + 10), 19 * 67));
    }
}

TEST(an_empty_reduction_gives_its_identity) {
    Floats none = iota(context, 0);
    EXPECT_FLOATS(RUN("A: f32[3, 0]; B: f32[0, 5]; Y[i, j] = sum(k) A[i, k] * B[k, j]", none, none),
                  repeat(context, FLOATS(0), 15));
    EXPECT_FLOATS(RUN("A: f32[3, 0]; Y[i] = max(k) A[i, k]", none),
                  repeat(context, FLOATS(-INFINITY), 3));
}

TEST(a_softmax_of_large_scores_is_finite) {
    static const char *const sources[] = {
        "X: f32[16]; S[j] = (X[j] - 1e10) * 0.3; M = max(j) S[j]; E[j] = exp(S[j] - M)\n"
        "Y[j] = E[j] / sum(k) E[k]",
        "X: f32[16]; M = max(j) X[j]; E[j] = exp(X[j] * 3.3e10 - M * 3.3e10)\n"
        "Y[j] = E[j] / sum(k) E[k]"};
    for (int i = 0; i < COUNT_OF(sources); i++)
        EXPECT_FLOATS(RUN(sources[i], repeat(context, FLOATS(1.1F), 16)),
                      repeat(context, FLOATS(0.0625F), 16));
}

TEST(a_sum_sees_the_same_products_as_other_readers) {
    EXPECT_FLOATS(
        RUN("X: f32[2]; S[k] = X[k] * 0.3; Z = sum(k) S[k]; Y[k] = Z * S[k]", FLOATS(1.1F, -1.1F)),
        FLOATS(0, 0));
}

TEST(a_scaled_sum_does_not_overflow) {
    const char *norm = "X: f32[2]; M = max(k) abs(X[k]); Y = M * sqrt(sum(k) (X[k]/M) * (X[k]/M))";
    EXPECT_FLOATS(RUN(norm, FLOATS(0x3p70F, 0x4p70F)), FLOATS(0x5p70F));
    EXPECT_FLOATS(RUN(norm, FLOATS(0x3p-90F, 0x4p-90F)), FLOATS(0x5p-90F));
    EXPECT_FLOATS(RUN("X: f32[2]; S: f32[2]; Y[j] = S[j] * sqrt(sum(k) X[k]/S[j] * (X[k]/S[j]))",
                      FLOATS(0x3p70F, 0x4p70F), FLOATS(0x1p70F, 0x1p72F)),
                  FLOATS(0x5p70F, 0x5p70F));
    EXPECT_FLOATS(RUN("X: f32[8]; Y = sum(j, k) X[k] / X[j]", repeat(context, FLOATS(3e38F), 8)),
                  FLOATS(64));
    EXPECT_FLOATS(RUN("B: f32[2, 2]; C: f32[2, 2]\n"
                      "Y[i, j] = sum(k) B[i, k] * C[k, j] * 1024",
                      repeat(context, FLOATS(0x1p120F), 4), repeat(context, FLOATS(0x1p-20F), 4)),
                  repeat(context, FLOATS(0x1p111F), 4));
    EXPECT_FLOATS(RUN("X: f32[64]; Y = sum(k) X[k] / 64", repeat(context, FLOATS(0x1p126F), 64)),
                  FLOATS(0x1p126F));
}

TEST(a_tall_gram_matrix_is_accurate) {
    enum { ROWS = 2000000, COLUMNS = 4 };
    Floats x = repeat(context, FLOATS(0), ROWS * COLUMNS);
    uint64_t seed = 1;
    double wanted = 0;
    for (int i = 0; i < x.count; i++) {
        x.items[i] = (float)random_between(&seed, -99999, 99999) / 77777;
        wanted += i % COLUMNS == 0 ? (double)x.items[i] * x.items[i] : 0;
    }
    double found = RUN("X: f32[2000000, 4]; G[i, j] = sum(k) X[k, i] * X[k, j]", x).items[0];
    EXPECT(fabs(found / wanted - 1) < 1e-6, "it is %.9g, not %.9g", found, wanted);
}

TEST(a_long_sum_does_not_drift) {
    float sum =
        RUN("X: f32[1000000]; Y = sum(k) X[k]", repeat(context, FLOATS(0.1F), 1000000)).items[0];
    EXPECT(fabsf(sum - 100000) <= 100, "a million tenths add up to %g", sum);
}

// Of V[k, b, c] over k and b, in rows that `starts` gives. `term` may use those variables.
static Floats sum_rows(Context *context, const char *term, Floats starts, int across, int columns,
                       Floats pattern) {
    int length = (int)starts.items[starts.count - 1];
    return RUN(format(context,
                      "S: f32[%d]; V: f32[%d, %d, %d]; P[i] = i32(S[i])\n"
                      "Y[i:%d, c] = sum(k, b) %s if P[i] <= k < P[i + 1]",
                      starts.count, length, across, columns, starts.count - 1, term),
               starts, repeat(context, pattern, length * across * columns));
}

TEST(a_long_row_of_a_sparse_matrix_does_not_drift) {
    Floats sums = sum_rows(context, "V[k, b, c]", FLOATS(0, 2, 500002), 1, 16, FLOATS(0.1F));
    EXPECT(fabsf(sums.items[31] - 50000) <= 5, "500,000 tenths add up to %g", sums.items[31]);
}

TEST(a_sum_over_two_rows_does_not_drift) {
    Floats starts = repeat(context, FLOATS(600), 101);
    starts.items[0] = 0;
    float sum =
        RUN("S: f32[101]; A: f32[600, 600, 16]; P[i] = i32(S[i])\n"
            "Y[i:100, c] = sum(k, l) A[k, l, c] if P[i] <= k < P[i + 1] and P[i] <= l < P[i + 1]",
            starts, repeat(context, FLOATS(0.1F), 600 * 600 * 16))
            .items[0];
    EXPECT(fabsf(sum - 36000) <= 4, "360,000 tenths add up to %g", sum);
}

TEST(rows_near_the_length_of_a_chain_have_each_term_once) {
    Floats starts = FLOATS(0), lengths = FLOATS(0, 3, 4095, 4096, 4097, 4100, 8192, 8201, 20000);
    EACH (length, lengths)
        PUSH(context, starts, starts.items[starts.count - 1] + *length);
    const char *terms[] = {"V[k, b, c]", "(V[k, b, c] if V[k, 0, 0] > 0)"};
    for (int i = 0; i < 8; i++) {
        int across = i & 1 ? 3 : 1, columns = i & 2 ? 35 : 1;
        Floats sums = sum_rows(context, terms[i / 4], starts, across, columns, FLOATS(1));
        for (int at = 0; at < sums.count; at++)
            CU_ASSERT(sums.items[at] == lengths.items[at / columns] * (float)across);
    }
}

TEST(arithmetic_flushes_denormals_and_neither_a_copy_nor_the_caller_does) {
    volatile float denormal = 1e-40F;
    EXPECT_FLOATS(RUN("X: f32[2]; Y[i] = X[i] * 1024", FLOATS(denormal, 1)), FLOATS(0, 1024));
    EXPECT_FLOATS(RUN("X: f32[1]; Y[i] = X[i] / 1024", FLOATS(2e-38F)), FLOATS(0));
    CU_ASSERT(RUN("X: f32[1]; Y[i] = X[i]", FLOATS(denormal)).items[0] > 0);
    CU_ASSERT(denormal * 2 > denormal);
}

TEST(a_small_constant_power_keeps_the_range_and_the_special_values_of_pow) {
    Floats x = {0};
    Floats special = FLOATS(0, -0.0F, INFINITY, -INFINITY, NAN, 1, -1);
    PUSH_ALL(context, x, special);
    for (int i = -1250; i < 1280; i++)
        PUSH(context, x, (i % 3 ? 1.0F : -1.0F) * exp2f(0.09993F * (float)i));
    for (int halves = -32; halves <= 32; halves += -8 <= halves && halves < 8 ? 1 : 2) {
        Floats found =
            RUN(format(context, "X: f32[%d]; E = %d/2; Y[i] = pow(X[i], E)", x.count, halves), x);
        int wrong = 0;
        for (int i = 0; i < x.count; i++) {
            double exact = pow(x.items[i], halves / 2.0), y = found.items[i];
            float wanted = (float)(fabs(exact) < 0x1p-126 ? copysign(0, exact) : exact);
            if (isnormal(wanted))
                wrong +=
                    !(fabs(y - exact) <= ldexp(fmax(5, fabs(halves / 2.0)), ilogb(exact) - 23));
            else
                wrong += isnan(wanted) ? !isnan(y) : y != wanted || !signbit(y) != !signbit(wanted);
        }
        EXPECT(wrong == 0, "%d powers of %d/2 are wrong", wrong, halves);
    }
}

TEST(argmax_finds_the_first_extreme_or_nan) {
    enum { LENGTH = 67 };
    Floats x = repeat(context, FLOATS(1, 3, 2, -3, 3), 3 * LENGTH);
    x.items[LENGTH + 40] = x.items[LENGTH + 50] = NAN;
    for (int k = 0; k < LENGTH; k++)
        x.items[2 * LENGTH + k] = -INFINITY;
    EXPECT_FLOATS(RUN("X: f32[3, 67]; Y[i] = f32(argmax(k) X[i, k])", x), FLOATS(1, 40, 0));
    EXPECT_FLOATS(RUN("X: f32[3, 67]; Y[i] = f32(argmin(k:5..67) X[i, k] * 0.1 + k * 1e-9)", x),
                  FLOATS(8, 40, 5));
    EXPECT_FLOATS(
        RUN("X: f32[3, 67]; Y[i] = f32(argmax(k:70) X[i, k] if 44 < k < 67 else -inf)", x),
        FLOATS(46, 50, 0));
}

TEST(a_guard_hides_the_quotient_of_lanes_that_were_not_loaded) {
    EXPECT_FLOATS(RUN("A: f32[10]; B: f32[10]; C: f32[8]\n"
                      "Y[i:8] = A[3*i] / B[3*i] if i < 4 and C[i] > 0",
                      repeat(context, FLOATS(6), 10), repeat(context, FLOATS(2), 10),
                      FLOATS(1, 0, 1, 1, 1, 1, 1, 1)),
                  FLOATS(3, 0, 3, 3, 0, 0, 0, 0));
}

TEST(a_product_leaves_out_the_lanes_past_its_end) {
    Floats x = repeat(context, FLOATS(2, -1, 0.5F), 37);
    EXPECT_FLOATS(RUN("X: f32[37]; Y = prod(k) X[k]", x), FLOATS(2));
    EXPECT_FLOATS(RUN("X: f32[37]; Y[j:3] = prod(k) X[k] if k <= j else 1", x), FLOATS(2, -2, -1));
    EXPECT_FLOATS(RUN("X: f32[37] pad [1]; Y = prod(k:38) X[k]", x), FLOATS(0));
}

TEST(a_sine_does_not_depend_on_its_neighbours) {
    const char *source = "X: f32[35]; Y[i] = sin(X[i]) * cos(X[i])";
    Floats x = iota(context, 35), alone = RUN(source, x);
    x.items[3] = x.items[34] = 3e38F;
    Floats beside = RUN(source, x);
    alone.items[3] = alone.items[34] = beside.items[3];
    EXPECT_FLOATS(beside, alone);
}
