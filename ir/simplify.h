// The identities of floor division, applied with what the variables' ranges say.
#ifndef TEXC_IR_SIMPLIFY_H
#define TEXC_IR_SIMPLIFY_H

#include "ir/index.h"

// An index with the same value at every point, and as few quotients and remainders as possible.
const Index *simplify_index(Context *context, const Index *index);
// The same, but only at the points where the facts hold.
const Index *simplify_index_given(Context *context, IndexList facts, const Index *index);

// A condition that holds at the same points.
const Index *simplify_condition(Context *context, const Index *condition);

// Whether one of the facts, or the ranges alone, show that the condition holds, or that it fails.
bool facts_imply(IndexList facts, const Index *condition);
bool facts_refute(IndexList facts, const Index *condition);
// The conditions that facts_imply leaves open, in their order.
IndexList not_implied(Context *context, IndexList facts, IndexList conditions);

#endif
