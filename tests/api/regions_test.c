// The regions of a schedule: saved, asked for and refused.
#include <string.h>

#include "tests/api/support.h"
#include "tests/fenced.h"

// Exact in floats, with a stage that reads all of a row and one that reads its neighbours.
static const char rows[] = "X: f32[23, 19]; W: f32[19, 17]\n"
                           "S[i, j] = sum(k) X[i, k] * W[k, j]\n"
                           "M[i] = max(j) S[i, j]\n"
                           "Y[i:22, j] = S[i, j] * M[i + 1] - S[i + 1, j]";

// With ' for ".
static texc_options *asking_for(Context *context, const char *regions) {
    char *json = format(context, "{'version': 1, 'regions': [%s]}", regions);
    for (char *quote; (quote = strchr(json, '\''));)
        *quote = '"';
    texc_options *options = new_options(context);
    texc_options_set_threads(options, 2);
    texc_options_set_schedule(options, json);
    return options;
}

static void expect_saved_region(Context *context, const char *source, texc_options *options) {
    texc_program *program = parsed(context, source);
    const char *saved = shown(context, program, "schedule-json", options);
    const char *code = shown(context, program, "asm", options);
    EXPECT_CONTAINS(saved, "\"locals\"");
    texc_options_set_schedule(options, saved);
    EXPECT_TEXT(shown(context, program, "schedule-json", options), saved);
    EXPECT_TEXT(shown(context, program, "asm", options), code);
}

TEST(saved_regions_give_the_same_code) {
    expect_saved_region(context, rows,
                        asking_for(context, "{'root': 'Y', 'locals': ['S', 'M'], 'block': {'i': 9},"
                                            "'transposed': true, 'prefetch': true, 'threads': 1}"));
    texc_options *options = new_options(context);
    texc_options_set_cpu(options, "x86-64-v3");
    expect_saved_region(context,
                        "A: f32[30000, 2000]; X: f32[2000]\n"
                        "T[i] = sum(j) A[i, j] * X[j]; Y[j] = sum(i) A[i, j] * T[i]",
                        options);
}

TEST(a_region_that_is_asked_for_is_formed_and_is_right) {
    static const char *const cases[][2] = {
        {"{'root': 'Y', 'locals': ['M', 'S'], 'block': {'i': 5}}", "5 blocks of i:5, 2 threads"},
        {"{'root': 'Y', 'locals': ['M'], 'block': {'i': 1, 'j': 16}}", "44 blocks of i:1 j:16"},
        {"{'root': 'Y', 'locals': ['S', 'M'], 'block': {'i': 21}, 'transposed': true}",
         "locals S[17, 22] M[21], transposed"},
    };
    texc_program *program = parsed(context, rows);
    KnownAnswer answer = known_answer_of(context, program, 1);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        texc_options *options = asking_for(context, cases[i][0]);
        EXPECT_CONTAINS(shown(context, program, "schedule", options), cases[i][1]);
        CU_ASSERT(gives(compiled(context, program, options), &answer));
    }
}

TEST(an_illegal_region_is_refused_with_the_reason) {
    static const char *const cases[][2] = {
        {"{'root': 'X'}", "regions[0].root: there is no stage called X"},
        {"{'root': 'Y', 'blocks': {}}", "regions[0]: there is no field called blocks"},
        {"{'root': 'Y', 'locals': []}", "regions[0].locals: this must list"},
        {"{'root': 'M', 'locals': ['Y']}", "regions[0].locals[0]: this must be a stage before"},
        {"{'root': 'Y', 'locals': ['M', 'M']}", "regions[0].locals[1]: "},
        {"{'root': 'Y', 'locals': ['M'], 'block': {'i': 22}}", "regions[0].block: this must give"},
        {"{'root': 'Y', 'locals': ['M'], 'block': {'i': 0}}", "regions[0].block.i: "},
        {"{'root': 'Y', 'locals': ['M'], 'block': {'k': 2}}", "there is no variable called k"},
        {"{'root': 'Y', 'locals': ['M'], 'block': {'i': 2}, 'threads': 3}", "regions[0].threads: "},
        {"{'root': 'Y', 'locals': ['S'], 'block': {'i': 2}}", "S cannot be in this region"},
        {"{'root': 'Y', 'locals': ['M'], 'block': {'i': 2}},"
         "{'root': 'Y', 'locals': ['M'], 'block': {'i': 3}}",
         "it is in a region already"},
        {"{}, {}, {}, {}", "regions: there are more regions than the program's 3 stages"},
        {"{'root': 'Y', 'locals': ['S', 'M'], 'block': {'i': 9}}],"
         "'stages': [{'name': 'S', 'pack': {'X': 'ahead'}}",
         "stages[0].pack.X: this operand changes"},
    };
    texc_program *program = parsed(context, rows);
    for (int i = 0; i < COUNT_OF(cases); i++)
        EXPECT_CONTAINS(refusal(context, program, asking_for(context, cases[i][0])), cases[i][1]);
    texc_options *options =
        asking_for(context, "{'root': 'Y', 'locals': ['M'], 'block': {'i': 2}}");
    texc_options_keep(options, "M");
    EXPECT_CONTAINS(refusal(context, program, options), "it is kept");
}

// One block of Y needs rows of X that another would by then have replaced.
TEST(a_region_does_not_write_over_what_another_block_reads) {
    texc_program *program = parsed(context, "X: f32[8, 8]; E[i, j] = exp(X[i, j])\n"
                                            "Y[i, j] = E[i, j] * E[7 - i, j]");
    float x[8][8] = {0};
    const char *region = "{'root': 'Y', 'locals': ['E'], 'block': {'i': 2}}";
    texc_error *error = NULL;
    texc_kernel_run(compiled(context, program, asking_for(context, region)), (const void *[]){x},
                    (void *[]){x}, &error);
    EXPECT_CONTAINS(take_error(context, &error), "output Y overlaps input X");
    CU_ASSERT(texc_kernel_run(compiled(context, program, asking_for(context, "")),
                              (const void *[]){x}, (void *[]){x}, NULL));
    CU_ASSERT_EQUAL(x[7][7], 1);
}

// M is copied out. Rows and Columns are siblings of Total, and blocks cut the sums of two of those
// three. Each block adds to only a window of Columns.
static const char band[] = "X: f32[41, 5]; W: f32[41, 5]\n"
                           "S[i, j] = sum(k) X[i, k] * W[j, k]\n"
                           "M[i] = max(j) S[i, j] if 0 <= i - j < 22 else -inf\n"
                           "Rows[i] = sum(j) S[i, j] * M[i] if 0 <= i - j < 22\n"
                           "Columns[j] = 1 + (sum(i) S[i, j] * M[i] if 0 <= i - j < 22)\n"
                           "Total[r:22] = min(i:41) S[i, i - r] if r <= i else inf\n"
                           "output M, Rows, Columns, Total";

TEST(a_region_with_several_results_is_right_in_any_number_of_parts) {
    texc_program *program = parsed(context, band);
    KnownAnswer answer = known_answer_of(context, program, 1);
    for (int parts = 1; parts <= 6; parts++) {
        const char *region = format(context,
                                    "{'root': 'Total', 'locals': ['S', 'M', 'Rows', 'Columns'],"
                                    "'block': {'i': 7}, 'parts': %d}",
                                    parts);
        texc_options *options = asking_for(context, region);
        EXPECT_CONTAINS(shown(context, program, "schedule", options), "locals S[7, 28] M[7]");
        float found[4][41];
        CU_ASSERT(texc_kernel_run(compiled(context, program, options), answer.inputs,
                                  (void *[]){found[0], found[1], found[2], found[3]}, NULL));
        for (int output = 0; output < COUNT_OF(found); output++) {
            double wanted[41];
            int64_t count = texc_tensor_elements(texc_program_output(program, output));
            texc_program_evaluate(program, answer.inputs, output, NULL, count, wanted, NULL);
            for (int at = 0; at < count; at++)
                EXPECT(found[output][at] == wanted[at], "%d parts: output %d", parts, output);
        }
        expect_saved_region(context, band, options);
    }
}

TEST(a_sum_that_blocks_add_to_is_not_written_over_its_operand) {
    texc_program *program = parsed(context, "X: f32[8]; W: f32[8, 8]; E[i, j] = exp(W[i, j])\n"
                                            "Y[j] = sum(i) E[i, j] * E[j, i] * X[j]");
    const char *region = "{'root': 'Y', 'locals': ['E'], 'block': {'i': 2}, 'parts': 1}";
    float x[8] = {0}, w[8][8] = {0};
    texc_error *error = NULL;
    texc_kernel_run(compiled(context, program, asking_for(context, region)), (const void *[]){x, w},
                    (void *[]){x}, &error);
    EXPECT_CONTAINS(take_error(context, &error), "output Y overlaps input X");
}

// The sum of Columns ends after the region, and only then is X added.
TEST(a_region_does_not_write_over_what_the_end_of_a_sum_reads) {
    texc_program *program = parsed(context, "X: f32[8]; W: f32[8, 8]\n"
                                            "Columns[j] = X[j] + (sum(i) W[i, j])\n"
                                            "Rows[i] = sum(j) W[i, j]\noutput Columns, Rows");
    const char *region = "{'root': 'Rows', 'locals': ['Columns'], 'block': {'i': 2}}";
    float x[8] = {0}, w[8][8] = {0}, columns[8];
    texc_error *error = NULL;
    texc_kernel_run(compiled(context, program, asking_for(context, region)), (const void *[]){x, w},
                    (void *[]){columns, x}, &error);
    EXPECT_CONTAINS(take_error(context, &error), "output Rows overlaps input X");
}

// C is computed only where j < L[b], so each block would need all of L's sum.
TEST(a_sum_that_blocks_add_to_does_not_bound_another) {
    texc_program *program = parsed(context, "A: f32[4, 64, 64]\n"
                                            "L[b] = sum(i) i32(A[b, i, 0] > 0)\n"
                                            "C[b, j] = sum(i) A[b, i, j]\n"
                                            "Y[b, j:63] = C[b, j] * C[b, j + 1] if j + 1 < L[b]");
    const char *region = "{'root': 'C', 'locals': ['L'], 'block': {'i': 16}}";
    EXPECT_CONTAINS(refusal(context, program, asking_for(context, region)),
                    "L cannot be in this region");
}

// The first block has room for I[-1], which nothing writes, and for G[-1], which would read it.
TEST(what_a_halo_leaves_unwritten_is_no_subscript) {
    texc_program *program = parsed(context, "X: f32[64, 8]; E: f32[8, 4]\n"
                                            "I[t] = bitand(i32(max(k) X[t, k]), 7)\n"
                                            "G[t] pad [1] = max(r) E[I[t], r]\n"
                                            "Y[t:64] = sum(r:3) G[t + r - 1]");
    texc_kernel *kernel = compiled(
        context, program,
        asking_for(context, "{'root': 'Y', 'locals': ['I', 'G'], 'block': {'t': 14}}],"
                            "'stages': [{'name': 'G', 'variant': 'plain', 'vector': 't'}"));
    KnownAnswer answer = known_answer_of(context, program, 1);
    float y[64], e[8][4];
    answer.inputs[1] =
        memcpy(fenced_buffer(context, sizeof e, FENCE_AFTER), answer.inputs[1], sizeof e);
    void *poison =
        fenced_buffer(context, (int64_t)texc_kernel_workspace_bytes(kernel), FENCE_AFTER);
    CU_ASSERT(texc_kernel_run_with(kernel, answer.inputs, (void *[]){y}, poison, NULL, NULL, NULL));
    for (int t = 0; t < COUNT_OF(y); t++)
        CU_ASSERT_EQUAL(y[t], answer.wanted[t]);
}

// From stage to stage, the part that a block needs would move 999 times as far.
TEST(the_parts_of_a_chain_of_strides_stay_near_their_tensors) {
    Text source = {0}, locals = {0};
    append(context, &source, "X: f32[1000, 4]; T0[i] = sum(k) X[i, k]");
    for (int t = 1; t <= 8; t++) {
        append(context, &source, "; T%d[i:1000] = %s(k) X[i, k] * (T%d[999*i] if i < 2 else 1)", t,
               t % 2 ? "max" : "sum", t - 1);
        append(context, &locals, "%s'T%d'", t > 1 ? ", " : "", t - 1);
    }
    texc_program *program = parsed(context, source.chars);
    KnownAnswer answer = known_answer_of(context, program, 1);
    const char *region =
        format(context, "{'root': 'T8', 'locals': [%s], 'block': {'i': 1}}", locals.chars);
    CU_ASSERT(gives(compiled(context, program, asking_for(context, region)), &answer));
}

// With AVX-512, Y has 16 lanes, and so reads D two cache lines at a time.
TEST(a_wide_vector_is_not_loaded_past_the_last_local) {
    texc_program *program =
        parsed(context, "X: f32[53, 8]; F: f32[48, 9]; D[i] = sum(k) f64(X[i, k])\n"
                        "Y[i:48] = (sum(k) F[i, k]) + f32(D[i]) * f32(D[i + 5])");
    texc_kernel *kernel = compiled(
        context, program,
        asking_for(context, "{'root': 'Y', 'locals': ['D'], 'block': {'i': 3}, 'threads': 1}],"
                            "'stages': [{'name': 'Y', 'variant': 'plain', 'vector': 'i'}"));
    KnownAnswer answer = known_answer_of(context, program, 1);
    float y[48];
    // One byte past a line, so that aligning it uses up all that the workspace has to spare.
    void *workspace =
        fenced_buffer(context, (int64_t)texc_kernel_workspace_bytes(kernel) - 1, FENCE_AFTER);
    CU_ASSERT(
        texc_kernel_run_with(kernel, answer.inputs, (void *[]){y}, workspace, NULL, NULL, NULL));
    for (int i = 0; i < COUNT_OF(y); i++)
        CU_ASSERT_EQUAL(y[i], answer.wanted[i]);
}

// The three stages of C zero one half, scatter into that, and compute the other.
TEST(the_stage_that_a_scatter_adds_to_does_not_move_past_it) {
    texc_program *program =
        parsed(context, "X: f32[40, 64]; W: f32[16, 64, 5]\n"
                        "S[s:16, c] = sum(k) X[k, c] if i32(X[k, 0]) + 3 == s\n"
                        "B[s, c] = sum(k) W[s, c, k]\n"
                        "C[s:16, c:128] = S[s, c] if c < 64 else B[s, c - 64]\n"
                        "Y[s] = (sum(c:128) C[s, c] * C[s, 127 - c]) + (max(c) S[s, c] + B[s, c])");
    const char *region = "{'root': 'C_3', 'locals': ['C'], 'block': {'s': 4}}";
    EXPECT_CONTAINS(refusal(context, program, asking_for(context, region)), "a scatter writes it");
}
