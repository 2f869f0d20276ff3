#include "ir/conditions.h"

IndexList conditions_join(Context *context, IndexList first, IndexList second) {
    IndexList both = {0};
    PUSH_ALL(context, both, first);
    PUSH_ALL(context, both, second);
    return both;
}

IndexList in_order_of_testing(Context *context, IndexList conditions) {
    IndexList ordered = {0};
    for (int with_data = 0; with_data <= 1; with_data++)
        EACH (condition, conditions)
            if ((*condition)->has_data == with_data)
                PUSH(context, ordered, *condition);
    return ordered;
}

GuardedOperands guarded_operands(Context *context, const Value *node) {
    GuardedOperands operands = {0};
    bool is_guard = node->op == OP_GUARD;
    IndexList none = {0},
              indices = is_guard ? in_order_of_testing(context, node->indices) : node->indices;
    for (int i = 0; i < indices.count; i++) {
        ValueList data = {0};
        index_collect_data(context, indices.items[i], &data);
        EACH (each, data)
            PUSH(context, operands,
                 {*each, LIST_OF(IndexList, indices.items, is_guard ? i : 0), none, true});
    }
    for (int i = 0; i < op_info(node->op)->arity; i++)
        PUSH(context, operands,
             {node->args[i], is_guard && i == 0 ? indices : none,
              is_guard && i == 1 ? node->indices : none, false});
    return operands;
}

IndexList facts_at(Context *context, IndexList facts, GuardedOperand operand) {
    facts.capacity = 0; // so that pushing copies them
    PUSH_ALL(context, facts, operand.holding);
    if (operand.failing.count == 1)
        PUSH(context, facts, condition_not(context, operand.failing.items[0]));
    return facts;
}

int conditions_size(IndexList conditions) {
    int size = 0;
    EACH (condition, conditions)
        size += (*condition)->size;
    return size;
}

const Value *one_if(Context *context, IndexList conditions, const Value *otherwise) {
    return value_guard(context, conditions, value_constant(context, TYPE_I32, 1),
                       otherwise ? otherwise : value_constant(context, TYPE_I32, 0));
}

const Index *condition_nonzero(Context *context, const Value *value) {
    const Value *truth = value_cast(context, TYPE_BOOL, value);
    return condition_at_least(context, index_of_data(context, truth, type_range(TYPE_BOOL)), 1);
}

const Value *if_compares(Context *context, const Value *x, Op comparison, const Value *y,
                         const Value *a, const Value *b) {
    const Index *holds = condition_nonzero(context, value_binary(context, comparison, x, y));
    return value_guard(context, LIST_OF(IndexList, &holds, 1), a,
                       b ? b : value_constant(context, a->type, 0));
}

const Index *least_of(Context *context, IndexList conditions) {
    const Index *least = conditions.items[0];
    EACH (condition, conditions)
        least = index_min(context, least, *condition);
    return least;
}

const Index *conjunction(Context *context, IndexList conditions) {
    return conditions.count > 1 && any_has_data(conditions)
               ? condition_nonzero(context, one_if(context, conditions, NULL))
               : least_of(context, conditions);
}
