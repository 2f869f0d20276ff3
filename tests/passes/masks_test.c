// A mask travels on to the reductions after it, and back to the stages before it.
#include "tests/passes/support.h"

static const char *declared(Context *context, const char *stages) {
    return format(context, "X: f32[9, 9]; W: f32[9, 9]; N: u8[9]\n%s", stages);
}

static const char *spread(Context *context, const char *stages) {
    return after_pass(context, spread_masks, declared(context, stages));
}

static const char *restricted(Context *context, const char *stages) {
    return after_pass(context, restrict_domains, declared(context, stages));
}

static const char *unchanged(Context *context, const char *stages) {
    return stages_text(checked_program(context, declared(context, stages)));
}

TEST(a_mask_passes_through_a_softmax) {
    static const char *const scores[] = {
        "X[i, j] if j <= i else -inf",
        "-inf if j > i else X[i, j]",
        "X[i, j] + (0 if j <= i else -inf)",
    };
    for (int i = 0; i < COUNT_OF(scores); i++) {
        const char *text = spread(context, format(context,
                                                  "S[i, j] = %s\nM[i] = max(j) S[i, j]\n"
                                                  "E[i, j] = exp(S[i, j] - M[i])\n"
                                                  "Y[i] = sum(j) E[i, j] * W[i, j]",
                                                  scores[i]));
        EXPECT_CONTAINS(text, "M[i:9] = max(j:9) S[i, j] if i >= j else -inf\n");
        EXPECT_CONTAINS(text, "Y[i:9] = sum(j:9) (E[i, j] if i >= j) * W[i, j]");
    }
}

TEST(a_mask_follows_the_subscripts_of_its_reader) {
    EXPECT_CONTAINS(spread(context, "T[i, j] = X[i, j] if j <= i\nY[a] = sum(b) T[b, a]"),
                    "Y[a:9] = sum(b:9) T[b, a] if a <= b");
}

TEST(a_fill_that_an_operand_could_change_goes_no_further) {
    const char *stages = "T[i, j] = (X[i, j] if j <= i) + W[i, j]\nY[i] = sum(j) T[i, j]";
    EXPECT_TEXT(spread(context, stages), unchanged(context, stages));
    stages = "T[i, j] = (X[i, j] if j <= i else -inf) * W[i, j]\nY[i] = max(j) T[i, j]";
    EXPECT_TEXT(spread(context, stages), unchanged(context, stages));
}

TEST(a_mask_that_leaves_out_little_stays_where_it_is) {
    const char *stages = "T[i, j] = X[i, j] if j < 8\nY[i] = sum(j) T[i, j]";
    EXPECT_TEXT(spread(context, stages), unchanged(context, stages));
}

TEST(a_domain_goes_back_through_every_producer) {
    EXPECT_TEXT(restricted(context, "A[i, j] = exp(X[i, j])\nB[i, j] = A[j, i] + 1\n"
                                    "Y[i] = sum(j) B[i, j] if j <= i"),
                "A[i, j] for i:9, j:9 where i <= j = exp(X[i, j])\n"
                "B[i, j] for i:9, j:9 where i >= j = A[j, i] + 1\n"
                "Y[i:9] = sum(j:9) B[i, j] if i >= j");
}

TEST(a_domain_reads_no_data_past_what_its_reader_does) {
    EXPECT_CONTAINS(restricted(context, "T[i:12, j:9] = exp(X[i / 2, j])\n"
                                        "Y[i:9] = sum(j) T[i, j] if N[i] < j"),
                    "(N[i] if i < 9)");
}

TEST(a_domain_holds_what_any_reader_uses) {
    static const char *const readers[] = {
        "Z[i] = sum(j) T[i, j] if j >= i",
        "Z[i] = sum(j) T[i, j]",
        "output Y, T",
    };
    for (int i = 0; i < COUNT_OF(readers); i++) {
        const char *stages = format(
            context, "T[i, j] = exp(X[i, j])\nY[i] = sum(j) T[i, j] if j <= i\n%s", readers[i]);
        EXPECT_TEXT(restricted(context, stages), unchanged(context, stages));
    }
}

TEST(data_bounds_a_domain_only_if_it_is_known_by_then) {
    EXPECT_TEXT(
        restricted(context, "T[i, j] = exp(X[i, j])\nY[i] = sum(j) T[i, j] if j < N[i] % 9"),
        "T[i, j] for i:9, j:9 where (N[i] % 9) >= j + 1 = exp(X[i, j])\n"
        "Y[i:9] = sum(j:9) T[i, j] if N[i] % 9 >= j + 1");
    const char *stages =
        "T[i, j] = exp(X[i, j])\nL[i] = N[i] % 9\nY[i] = sum(j) T[i, j] if j < L[i]";
    EXPECT_TEXT(restricted(context, stages), unchanged(context, stages));
}

static const char *written_out(Context *context, const char *stages) {
    return after_pass(context, write_out_boxes, declared(context, stages));
}

TEST(a_box_is_written_out_a_row_at_a_time) {
    EXPECT_TEXT(written_out(context, "Y[y:8, x:8] = sum(r:2, s:2) X[y + r, x + s]"),
                "Y[y:8, x:8] = X[y, x] + X[y, x + 1] + (X[y + 1, x] + X[y + 1, x + 1])");
    EXPECT_TEXT(written_out(context, "Y[y:8, x:8] = max(r:2, s:2) X[y + r, x + s]"),
                "Y[y:8, x:8] = max(max(X[y, x], X[y, x + 1]), max(X[y + 1, x], X[y + 1, x + 1]))");
}

TEST(a_window_with_weights_or_strides_or_many_terms_is_no_box) {
    static const char *const sources[] = {
        "Y[y:8, x:8] = sum(r:2, s:2) X[y + r, x + s] * W[r, s]",
        "Y[y:4, x:4] = sum(r:2, s:2) X[2*y + r, 2*x + s]",
        "Y[y:4, x:4] = sum(r:6, s:6) X[y + r, x + s]",
    };
    for (int i = 0; i < COUNT_OF(sources); i++)
        EXPECT_TEXT(written_out(context, sources[i]), unchanged(context, sources[i]));
}

TEST(a_mask_that_is_made_as_a_tensor_is_a_condition) {
    const char *inputs = "X: f32[99, 99]; I[i:99] = i64(i); F = f32(-inf)\n"
                         "Before[i, j] = bool(I[j] <= I[i]); Far[i, j] = bool(I[i] - I[j] > 9)\n";
    static const char *const cases[][2] = {
        {"X[i, j] if Before[i, j] else F", "X[i, j] if j <= i else -inf"},
        {"select(bitand(i32(Before[i, j]), 1 - i32(Far[i, j])), X[i, j], F)",
         "X[i, j] if j <= i and i - j <= 9 else -inf"},
        {"X[i, j] * X[i, I[j] // 2]", "X[i, j] * X[i, j // 2]"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *texts[2];
        for (int side = 0; side < 2; side++)
            texts[side] = stages_text(simplified_program(
                context, format(context, "%sM[i] = max(j) %s; output M", inputs, cases[i][side])));
        EXPECT_CONTAINS(texts[0], texts[1]);
    }
}

TEST(a_reader_that_keeps_to_a_band_by_its_subscripts_leaves_the_domain_narrow) {
    EXPECT_CONTAINS(after_pass(context, restrict_domains,
                               "X: f32[99]\nT[i, j] = exp(X[i] * X[j])\n"
                               "Y[i] = sum(j) T[i, j] if 0 <= i - j < 8\n"
                               "Z[r:8] = sum(i:99) T[i, i - r] if r <= i"),
                    "where 0 <= i - j < 8");
}

TEST(a_mask_may_have_over_half_the_conditions_that_are_allowed) {
    enum { COUNT = MAX_CONDITIONS / 2 + 10 };
    Text source = {0};
    append(context, &source, "X: f32[5000]\nY[i, j:5000] = X[i] if i >= 0");
    for (int k = 1; k < COUNT; k++)
        append(context, &source, " and %d*i + %d*j >= %d", k, COUNT - k, k * (COUNT - k));
    EXPECT_CONTAINS(after_pass(context, spread_masks, source.chars), "X[i] if ");
}
