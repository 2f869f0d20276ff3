#include "ir/index.h"

#include "ir/limits.h"
#include "tests/test.h"

TEST(equal_sums_are_one_index) {
    const Index *i = index_var(context, var_new(context, "i", 4, 0));
    const Index *j = index_var(context, var_new(context, "j", 5, 0));
    CU_ASSERT_PTR_EQUAL(index_add(context, i, j), index_add(context, j, i));
    CU_ASSERT_PTR_EQUAL(index_sub(context, index_add(context, i, j), i), j);
    CU_ASSERT_PTR_EQUAL(index_scale(context, i, 0), index_constant(context, 0));
}

TEST(an_index_knows_its_range) {
    const Index *i = index_var(context, var_new(context, "i", 8, 0));
    const Index *falling = index_offset(context, index_scale(context, i, -3), 2);
    CU_ASSERT(falling->range.min == -19 && falling->range.max == 2);
    const Index *quotient = index_div(context, falling, 4);
    CU_ASSERT(quotient->range.min == -5 && quotient->range.max == 0);
    const Index *remainder = index_mod(context, index_offset(context, i, 21), 10);
    CU_ASSERT(remainder->range.min == 1 && remainder->range.max == 8);
}

static void scale_past_the_limit(void *context) {
    const Index *i = index_var(context, var_new(context, "i", MAX_ELEMENTS, 0));
    index_scale(context, i, MAX_ELEMENTS);
}

TEST(overflow_is_a_fault) {
    const Fault *fault = attempt(context, scale_past_the_limit, context);
    EXPECT_CONTAINS(fault ? fault->message : NULL, "overflows");
}
