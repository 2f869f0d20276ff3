// What every good schedule has in common, whichever the cost model prefers.
#include "codegen/codegen.h"
#include "passes/analysis.h"
#include "passes/schedule/cost.h"
#include "passes/schedule/scheduler.h"
#include "tests/passes/support.h"

static const char convolution[] =
    "A: f32[14, 14, 64] pad [1, 1, 0]\nK: f32[3, 3, 96, 64]\n"
    "Y[h:14, w:14, f:96] = sum(r, s, c) A[h + r - 1, w + s - 1, c] * K[r, s, f, c]";

static const int widths[] = {4, 8, 16};

typedef struct {
    int scalar_statements, tests_in_inner_loops, updates;
} Census;

static bool has_loop(Block block) {
    EACH (statement, block)
        if ((*statement)->kind == STATEMENT_LOOP || has_loop((*statement)->body))
            return true;
    return false;
}

static void count_statements(Context *context, Block block, bool in_inner_loop, Census *census) {
    EACH (each, block) {
        const Statement *statement = *each;
        bool is_inner =
            statement->kind == STATEMENT_LOOP ? !has_loop(statement->body) : in_inner_loop;
        count_statements(context, statement->body, is_inner, census);
        census->tests_in_inner_loops += in_inner_loop && statement->kind == STATEMENT_IF;
        if (statement->kind != STATEMENT_ASSIGN || !in_inner_loop)
            continue;
        census->updates++;
        census->scalar_statements += !statement->lane;
        EACH_NODE (node, context, statement->value)
            census->tests_in_inner_loops += node->op == OP_GUARD;
    }
}

TEST(a_padded_convolution_tests_nothing_in_its_inner_loops) {
    for (int i = 0; i < COUNT_OF(widths); i++) {
        const Plan *plan = plan_of(context, convolution, options_for_lanes(widths[i], 1));
        Census census = {0};
        count_statements(
            context, plan->functions.items[plan->steps.items[plan->steps.count - 1].function]->body,
            false, &census);
        CU_ASSERT(census.updates >= 8);
        CU_ASSERT_EQUAL(census.scalar_statements, 0);
        CU_ASSERT_EQUAL(census.tests_in_inner_loops, 0);
    }
}

TEST(a_tile_hides_latency_and_fits_the_registers) {
    for (int i = 0; i < COUNT_OF(widths); i++) {
        PassOptions options = options_for_lanes(widths[i], 1);
        Program *program = simplified_program(context, convolution);
        Scheduler scheduler = scheduler_for(program, &options);
        Candidates found = schedule_stage(&scheduler, program->stages.items[0]);
        int registers = tile_cost(found.nest, found.schedules.items).registers;
        EXPECT(registers > 8 && registers <= options.target.registers, "%d registers", registers);
    }
}

TEST(constants_are_packed_once_and_no_matrix_of_patches_is_built) {
    const Plan *plan = plan_of(context, convolution, options_for_lanes(8, 1));
    int64_t image_bytes = 14L * 14 * 64 * 4;
    CU_ASSERT_EQUAL(plan->setup.count, 1);
    CU_ASSERT(plan->constant_bytes >= 3L * 3 * 96 * 64 * 4);
    CU_ASSERT(plan->workspace_bytes + plan->scratch_bytes < 4 * image_bytes);
}

TEST(small_work_stays_on_the_callers_thread) {
    CU_ASSERT_EQUAL(
        plan_of(context, "X: f32[100]\nY[i] = X[i] + 1", options_for_lanes(8, 4))->workers, 1);
    CU_ASSERT_EQUAL(plan_of(context, convolution, options_for_lanes(8, 4))->workers, 4);
}

TEST(a_chain_reuses_its_memory_and_its_code) {
    Text source = {0};
    append(context, &source, "T0: f32[1000] pad [1]\n");
    for (int i = 1; i <= 10; i++)
        append(context, &source, "T%d[i:1000] pad [1] = T%d[i - 1] + T%d[i + 1]\n", i, i - 1,
               i - 1);
    const Plan *plan = plan_of(context, source.chars, options_for_lanes(8, 1));
    CU_ASSERT_EQUAL(plan->steps.count, 10);
    CU_ASSERT_EQUAL(plan->functions.count, 1);
    CU_ASSERT(plan->workspace_bytes < 3L * 1000 * 4);
}

TEST(as_written_keeps_every_stage) {
    PassOptions options = options_for_lanes(8, 1);
    const char source[] = "X: f32[8, 8]\nT[i, j] = X[j, i]\nY[i, j] = T[i, j] + 1";
    CU_ASSERT_EQUAL(plan_of(context, source, options)->steps.count, 1);
    options.as_written = true;
    CU_ASSERT_EQUAL(plan_of(context, source, options)->steps.count, 2);
}

TEST(padded_terms_are_not_counted_as_arithmetic) {
    double taps = 40 * 40; // along each axis, 40 of the 42 taps touch the image
    CU_ASSERT_DOUBLE_EQUAL(program_flops(simplified_program(context, convolution)),
                           2 * taps * 96 * 64, 1);
}

// Whether some code is skipped unless a maximum is at least 0.
static bool skips_by_maximum(Block block) {
    EACH (statement, block) {
        EACH (condition, (*statement)->conditions)
            if ((*statement)->kind == STATEMENT_IF && (*statement)->otherwise.count == 0 &&
                (*condition)->terms.items[0].atom->kind == ATOM_MAX)
                return true;
        if (skips_by_maximum((*statement)->body))
            return true;
    }
    return false;
}

static const char *masked_product(Context *context, const char *mask) {
    return format(context,
                  "A: f32[512, 512]; B: f32[512, 64]\nY[i, d] = sum(j) A[i, j] * B[j, d] if %s",
                  mask);
}

TEST(a_mask_that_words_could_not_skip_keeps_plain_multiply_adds) {
    static const struct {
        const char *types[2], *mask;
        bool has_words;
    } cases[] = {
        {{"u8", "i8"}, "k <= i", true},
        {{"u8", "i8"}, "abs(k - i) <= 8", false},
        {{"f32", "f32"}, "j <= i", true},
        {{"f32", "f32"}, "k <= i", false},
    };
    PassOptions options = {
        .target = target_named(context, "znver4"), .threads = 1, .bf16_math = true};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *source = format(
            context, "A: %s[256, 256]; B: %s[256, 256]; Y[i, j] = sum(k) A[i, k] * B[k, j] if %s",
            cases[i].types[0], cases[i].types[1], cases[i].mask);
        Program *program = simplified_program(context, source);
        bool has_words = schedule_program(program, &options)->scheduler.views.count > 0;
        EXPECT(has_words == cases[i].has_words, "%s", source);
    }
}

// The sanitizers see an overflow in the cost model, even where its estimate does not show it.
TEST(a_stride_far_past_its_tensor_has_an_estimate) {
    PassOptions options = options_for_lanes(8, 1);
    Program *program =
        simplified_program(context, "A: f64[64]\nY[i:4, j:4, k:8] = A[(i - j) * 288230376151711744 "
                                    "+ k] if i <= j and j <= i else 0");
    double seconds = predicted_seconds(schedule_program(program, &options));
    EXPECT(seconds > 0 && seconds < 1e-6, "%g seconds", seconds);
}

TEST(a_mask_with_or_skips_tiles) {
    const char *prefix = masked_product(context, "j <= i or j < 64");
    EXPECT_CONTAINS(stages_text(simplified_program(context, prefix)), "max(i, 63)");
    const Plan *plan =
        plan_of(context, masked_product(context, "j > i or j < 64"), options_for_lanes(8, 1));
    CU_ASSERT(skips_by_maximum(plan->functions.items[plan->functions.count - 1]->body));
}
