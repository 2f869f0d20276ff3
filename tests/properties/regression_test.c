// Programs that once failed, and shapes that random programs seldom have.
#include "tests/properties/trial.h"
#include "tests/test.h"

#define AGREES(text) expect_agreement(context, (Settings){0}, text)
#define AGREES_WITH(text, ...) expect_agreement(context, (Settings){__VA_ARGS__}, text)

TEST(a_long_reduction_is_shared_between_threads) {
    AGREES_WITH("X: i32[300001]; Y = sum(k) X[k] * X[300000 - k]", .extra_threads = 2);
    AGREES_WITH("X: f32[100003, 3]; Y[i] = relu(max(k) X[k, i]) + 1", .extra_threads = 1);
    AGREES_WITH("X: i32[2, 401, 401] pad [0, 1, 0]; Y[i] = min(j:401, k) X[i, j - 1, k]",
                .extra_threads = 6);
}

TEST(a_product_may_have_many_factors) {
    Text text = {0};
    append(context, &text, "X: i32[5, 50]; Y[i] = sum(k:3) X[i, k]");
    for (int factor = 1; factor < 40; factor++)
        append(context, &text, " * (2 * X[i, k + %d] + 1)", factor);
    AGREES(text.chars);
}

TEST(a_concatenation_may_have_many_parts) {
    enum { PARTS = 300 };
    Text text = {0};
    append(context, &text, "X: i32[%d, 2]; Y[i:%d] =", PARTS, 2 * PARTS);
    for (int part = 0; part < PARTS; part++)
        append(context, &text, " X[%d, i - %d] if i < %d else", part, 2 * part, 2 * part + 2);
    AGREES(format(context, "%s 0", text.chars));
}

TEST(a_sum_may_have_many_terms) {
    Text terms = {0};
    for (int term = 0; term < 300; term++)
        append(context, &terms, " + X[i + %d, k]", term - 3);
    const char *input = "X: i32[320, 5] pad [3, 0]";
    AGREES(format(context, "%s; Y[i:19, k] = 1%s", input, terms.chars));
    AGREES(format(context, "%s; Y[i:19] = sum(k) X[i, k] * (1%s)", input, terms.chars));
    AGREES(format(context, "const %s; Z: i32[19]; T[i:19, k] = 1%s; Y[i, k] = T[i, k] * Z[i]",
                  input, terms.chars));
}

TEST(a_tensor_may_have_sixteen_axes) {
    const char *axes = "a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p";
    const char *input = "X: i32[2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2]";
    const char *reversed = "p, o, n, m, l, k, j, i, h, g, f, e, d, c, b, a";
    AGREES(format(context, "%s; Y[%s] = X[%s]", input, axes, reversed));
    AGREES(format(context, "%s; Y[%s] = sum(r:2) X[%s] * (r + 1)", input, axes, reversed));
}

TEST(an_index_may_pass_32_bits) {
    AGREES("X: i32[37]; Y[i:35] = X[(3000000019*i)%37] + (5000000003*i)/7");
    AGREES("X: i32[35]; Y[i] = X[i] if 4294967297*i*i >= 100000000000 else 1");
    AGREES("X: f64[35]; Y[i] = X[i] + (4294967297*i + 5)%8589934599");
}

TEST(the_smallest_integer_divides_by_minus_one) {
    AGREES("X: i32[35]; Y[i] = (0 * X[i] - 2147483647 - 1) / (X[i] % 3 - 2)");
    AGREES("X: i32[35]; Y[i] = (0 * X[i] - 2147483647 - 1) % (X[i] % 3 - 2)");
}

TEST(constants_alone_may_make_an_output) {
    AGREES("const K: f32[5, 19]; Y[i] = sum(k) K[i, k]; Z[i] = Y[i] + K[i, 0]; output Y, Z");
    AGREES_WITH("const K: f32[19]; T[i] = K[i] + 1; Y[i] = T[i]; Z[i] = T[i]",
                .embeds_constants = true);
}

TEST(a_sliding_window_reads_no_condition_past_its_end) {
    AGREES("Below4: bool[2]; Rising4: i8[2];"
           "Y[i:2] = sum(k:2) 1 if Below4[k] >= i and Rising4[i] <= k <= Rising4[0]");
}

TEST(a_reduction_in_a_condition_may_gather) {
    const char *inputs = "X: i32[38]; Below38: i64[8]";
    for (Numbers numbers = ALL_FINITE; numbers <= HOSTILE_INDICES; numbers += HOSTILE_INDICES) {
        AGREES_WITH(format(context, "%s; Y[i:8] = 1 if (argmax(k) X[Below38[k]]) == i", inputs),
                    .numbers = numbers);
        AGREES_WITH(format(context, "%s; Y[i:60] = 1 if (max(k) X[Below38[k]]) == i", inputs),
                    .numbers = numbers);
    }
}

TEST(a_scatter_may_have_a_reduction_of_its_own) {
    AGREES("X: i32[5, 40]; Below35: i16[40]; Y[s:33] = sum(j, k) X[j, k] if Below35[k] == s + 1");
    AGREES(
        "X: i32[5, 40]; Below35: u8[40]; Y[s:33] = prod(j, k) X[j, k] if Below35[k] == s else 1");
}

TEST(the_lanes_of_a_scatter_may_have_different_labels) {
    for (uint64_t seed = 7880; seed < 7884; seed++)
        AGREES_WITH("Below35: i8[1] pad [32767]; type f32;"
                    "Y[s:17] = min(k:32768) 1 if Below35[k] == s else inf",
                    .extra_threads = 6, .random_schedules = seed);
}

TEST(a_running_argmax_finds_the_first_nan_or_the_first_of_the_best) {
    static const char *const bounds[] = {"k <= j", "k < j - 2", "k >= j", "k > j + 1"};
    static const char *const forms[][3] = {
        {"f32", "argmax", "-inf"}, {"f32", "argmin", "inf"}, {"i32", "argmax", "-2147483648"}};
    for (int b = 0; b < COUNT_OF(bounds); b++)
        for (int f = 0; f < COUNT_OF(forms); f++)
            AGREES(format(context, "Any: %s[60, 19]; Y[i, j:22] = %s(k) Any[i, k] if %s else %s",
                          forms[f][0], forms[f][1], bounds[b], forms[f][2]));
}

TEST(a_region_copies_out_no_more_than_its_local_holds) {
    for (uint64_t seed = 1; seed < 60; seed += 2)
        AGREES_WITH("X: f64[3, 200]; M[d] = max(f) X[d, f]; T[d, f] = exp(X[d, f] - M[d])\n"
                    "S[d] = sum(f) T[d, f] if f < 3\nY[e] = sum(d, f) S[e] * T[d, f] if f < 3",
                    .random_regions = seed * 0x9e3779b97f4a7c15U);
}

TEST(a_table_that_reads_a_recurrence_keeps_its_variables) {
    AGREES_WITH("X: i32[20]; Y[a:2] = max(b:39) X[b/2] * Y[0] if a >= 1 else 1",
                .rewrites_eagerly = true);
    AGREES("X: i64[9]; Y[d:4, e:18] = 1 + (min(k:18) X[(d + k/4)%9] * Y[d, k] if e > k else 0)");
}

TEST(a_shift_past_the_width_gives_0_in_every_lane) {
    for (uint64_t seed = 1040; seed < 1056; seed++)
        AGREES_WITH("X: u16[13]; B: bool[13] pad [2]\ntype i64\n"
                    "Y[a:10, b:15, c:15] = shl(X[a] + 1, B[c] + 4*c)",
                    .machine = MACHINE_BASELINE, .random_schedules = seed);
}
