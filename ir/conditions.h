// Logic on lists of conditions. A guard reads the data in a condition only if the conditions
// without data hold, and those before it, and these functions keep to that order.
#ifndef TEXC_IR_CONDITIONS_H
#define TEXC_IR_CONDITIONS_H

#include "ir/value.h"

// A new list: `first`, and then `second`.
IndexList conditions_join(Context *context, IndexList first, IndexList second);
// A new list, with those that have data last.
IndexList in_order_of_testing(Context *context, IndexList conditions);

// An operand is computed where its node is, `holding` hold, and one of `failing` fails, if any.
typedef struct {
    const Value *value;
    IndexList holding, failing;
    bool is_data; // in one of the node's indices
} GuardedOperand;

typedef LIST(GuardedOperand) GuardedOperands;

// The node's data, in the order in which it is read, and then its arguments.
GuardedOperands guarded_operands(Context *context, const Value *node);
// The facts, and those that are added on the way to the operand: `holding`, and a lone failure.
IndexList facts_at(Context *context, IndexList facts, GuardedOperand operand);

int conditions_size(IndexList conditions); // in atoms
// An i32 that is 1 where they all hold, and elsewhere `otherwise`, or 0 if that is NULL.
const Value *one_if(Context *context, IndexList conditions, const Value *otherwise);
// The condition that a value is not 0.
const Index *condition_nonzero(Context *context, const Value *value);
// `a` where `x` and `y` compare so, and elsewhere `b`, or 0 if that is NULL.
const Value *if_compares(Context *context, const Value *x, Op comparison, const Value *y,
                         const Value *a, const Value *b);
// One condition in place of them all. There is at least one.
const Index *conjunction(Context *context, IndexList conditions);
// The same, but as it reads all their data at once, it is only for reasoning with.
const Index *least_of(Context *context, IndexList conditions);

// False only if there is no point at which the facts and the condition all hold. The work is taken
// from `budget`, and the answer is true once that is spent. It is in inequalities.c.
bool may_hold(Context *context, IndexList facts, const Index *condition, int64_t *budget);

#endif
