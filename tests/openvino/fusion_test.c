// Layers are lowered one by one; these count what is left of them when the passes are done.
#include "passes/passes.h"
#include "tests/openvino/draft.h"

static int add_weights(Draft *draft, const char *dims, int count) {
    Literal weights = {.type = "f32", .dims = dims};
    for (int i = 0; i < count; i++)
        PUSH(draft->context, weights.values, i % 7 - 3);
    return add_constant(draft, weights);
}

static int add_unary(Draft *draft, const char *head, int x) {
    return add_layer(draft, head, format(draft->context, "%d", x), 1);
}

static int add_binary(Draft *draft, const char *head, int a, int b) {
    return add_layer(draft, head, format(draft->context, "%d %d", a, b), 1);
}

// From 16 channels to 16, with a bias and a ReLU.
static int add_convolution(Draft *draft, int x) {
    x = add_binary(draft, "Convolution-1 auto_pad=same_upper", x,
                   add_weights(draft, "16,16,3,3", 16 * 16 * 9));
    return add_unary(draft, "ReLU-1",
                     add_binary(draft, "Add-1", x, add_weights(draft, "1,16,1,1", 16)));
}

// The stages that run on each call. The scheduler may add copies of its own, to pack operands.
static int count_stages(Draft *draft, int result) {
    add_result(draft, result, 0);
    Program *program = read_draft(draft, draft_xml(draft));
    simplify_program(program, &(PassOptions){0});
    int count = 0;
    EACH (stage, program->stages)
        count += !(*stage)->tensor->is_constant;
    return count;
}

TEST(a_graph_of_elementwise_layers_is_one_stage) {
    Draft *draft = draft_new(context);
    int a = add_input(draft, "9"), b = add_input(draft, "9"), c = add_input(draft, "9");
    int sum = add_binary(draft, "Add-1", add_binary(draft, "Add-1", a, b), c);
    int product = add_binary(draft, "Add-1", add_binary(draft, "Multiply-1", a, b), c);
    CU_ASSERT_EQUAL(count_stages(draft, add_binary(draft, "Add-1", sum, product)), 1);
}

TEST(a_convolution_takes_its_bias_activation_and_residual) {
    Draft *draft = draft_new(context);
    int x = add_input(draft, "1,16,8,8");
    CU_ASSERT_EQUAL(count_stages(draft, add_binary(draft, "Add-1", add_convolution(draft, x), x)),
                    1);
}

TEST(concat_copies_nothing) {
    Draft *draft = draft_new(context);
    int x = add_input(draft, "1,16,8,8"), left = add_convolution(draft, x);
    int both = add_binary(draft, "Concat-1 axis=1", left, add_convolution(draft, x));
    int mixed = add_binary(draft, "Convolution-1", both, add_weights(draft, "4,32,1,1", 4 * 32));
    CU_ASSERT_EQUAL(count_stages(draft, mixed), 3);
}

TEST(reshape_copies_nothing) {
    Draft *draft = draft_new(context);
    int x = add_convolution(draft, add_input(draft, "1,16,4,4"));
    x = add_binary(draft, "Reshape-1 special_zero=true", x,
                   add_constant(draft, parse_literal(context, "i64[2] 0 -1")));
    x = add_binary(draft, "MatMul-1", x, add_weights(draft, "256,10", 2560));
    CU_ASSERT_EQUAL(count_stages(draft, x), 2);
}
