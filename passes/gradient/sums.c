#include "passes/gradient/sums.h"

#include "ir/integers.h"
#include "ir/mutate.h"
#include "ir/simplify.h"
#include "passes/analysis.h"
#include "passes/gradient/formulas.h"

enum {
    MAX_PADDING = 8,  // further out, a guard says more
    MAX_ROW = 64,     // of terms that are added one after another
    MAX_CHOICES = 16, // in a chain of `else`
};

GuardedSum terms_of(Context *context, const Value *reduction) {
    const Value *term = reduction->args[0];
    if (term->op == OP_GUARD && same_constant(term->args[1], value_identity(context, reduction)))
        return (GuardedSum){reduction->vars, term->indices, term->args[0]};
    return (GuardedSum){reduction->vars, {0}, term};
}

GuardedSum with_padding(Context *context, GuardedSum sum) {
    const Value *load = scaled_load(sum.value);
    if (!load || any_has_data(sum.conditions) || any_has_data(load->indices))
        return sum;
    int64_t padding[MAX_RANK];
    for (int axis = 0; axis < load->indices.count; axis++) {
        const Index *subscript = load->indices.items[axis];
        int64_t beyond = subscript->range.max - load->tensor->shape[axis] + 1;
        padding[axis] = max64(max64(-subscript->range.min, beyond), 0);
        if (padding[axis] > min64(MAX_PADDING, load->tensor->shape[axis] / 2))
            return sum;
    }
    IndexList kept = not_implied(context, load_bounds(context, load), sum.conditions);
    if (kept.count == sum.conditions.count)
        return sum;
    const Value *padded = value_padded_load(context, load->tensor, load->indices, padding);
    return (GuardedSum){sum.vars, kept, replace_value(context, sum.value, load, padded)};
}

// An adjoint is a chain of factors on the left. Moves those of them to `outside` that are the same
// for all the terms, and returns the rest, or NULL. A scale that is written within a slope stays
// there.
static const Value *separate(Context *context, const Value *value, VarList vars,
                             FactorList *outside) {
    if (!value_uses_any(context, value, vars)) {
        PUSH(context, *outside, {value, false});
        return NULL;
    }
    if (value->op == OP_NEG) {
        const Value *inside = separate(context, value->args[0], vars, outside);
        PUSH(context, *outside, {number_like(context, value, -1), false});
        return inside;
    }
    if (value->op != OP_MUL && value->op != OP_DIV)
        return value;
    const Value *inside = separate(context, value->args[0], vars, outside);
    if (value_uses_any(context, value->args[1], vars))
        return (value->op == OP_MUL ? times : over)(context, inside, value->args[1]);
    PUSH(context, *outside, {value->args[1], value->op == OP_DIV});
    return inside;
}

static const Value *plain_sum(Context *context, GuardedSum sum) {
    sum = with_padding(context, sum);
    return value_reduce(context, OP_ADD, sum.vars, guarded(context, sum.conditions, sum.value));
}

// Whether it is a guard that chooses alike for all the terms, between something and nothing.
static bool is_gate(const Value *value, VarList vars) {
    EACH (condition, value->indices)
        if (index_uses_any(*condition, vars))
            return false;
    return value->op == OP_GUARD &&
           (value_is_number(value->args[0], 0) || value_is_number(value->args[1], 0));
}

// With the factors and the guards outside that are the same for all its terms.
static const Value *factored_sum(Context *context, GuardedSum sum) {
    if (is_gate(sum.value, sum.vars)) {
        Value gate = *sum.value;
        const Value **open = &gate.args[value_is_number(gate.args[0], 0)];
        *open = factored_sum(context, (GuardedSum){sum.vars, sum.conditions, *open});
        return value_make(context, gate);
    }
    FactorList outside = {0};
    const Value *inside = separate(context, sum.value, sum.vars, &outside);
    sum.value = inside ? inside : number_like(context, sum.value, 1);
    const Value *total = plain_sum(context, sum);
    EACH (factor, outside)
        total = (factor->divides ? over : times)(context, total, factor->value);
    return total;
}

// Those that the sum adds the same terms for become a factor.
static void count_idle_vars(Context *context, GuardedSum *sum) {
    VarList used = value_free_vars(context, guarded(context, sum->conditions, sum->value));
    VarList idle = vars_except(context, sum->vars, used);
    sum->vars = vars_among(context, sum->vars, used);
    sum->value = times(context, number_like(context, sum->value, var_points(idle)), sum->value);
}

bool close_sum(Context *context, GuardedSum *sum) {
    count_idle_vars(context, sum);
    if (sum->vars.count == 0)
        return true;
    IndexList outer = {0}, inner = {0};
    bool is_exact = project_conditions(context, sum->conditions, sum->vars, &outer);
    EACH (condition, sum->conditions) {
        if (index_uses_any(*condition, sum->vars) || (!is_exact && (*condition)->has_data))
            PUSH(context, inner, *condition);
        else if (!is_exact)
            PUSH(context, outer, *condition);
    }
    GuardedSum terms = {sum->vars, inner, sum->value};
    // What leaves a sum that has no terms need not be finite, or even readable.
    const Value *total = is_exact ? factored_sum(context, terms) : plain_sum(context, terms);
    *sum = (GuardedSum){.conditions = outer, .value = total};
    return is_exact;
}

// From left to right, unless that would make a very deep formula.
static const Value *add_up(Context *context, const Value *const *terms, int count) {
    int first = count > MAX_ROW ? count / 2 : count - 1;
    return count == 1 ? *terms
                      : plus(context, add_up(context, terms, first),
                             add_up(context, terms + first, count - first));
}

// The values of `var` that the conditions on it alone leave.
static Interval range_left(IndexList conditions, const Var *var) {
    Interval range = var_range(var);
    EACH (condition, conditions) {
        int64_t sign = (*condition)->terms.count == 1 ? index_coefficient(*condition, var) : 0;
        range.min = sign == 1 ? max64(range.min, -(*condition)->constant) : range.min;
        range.max = sign == -1 ? min64(range.max, (*condition)->constant) : range.max;
    }
    return range;
}

// The middle one of the values of `var` at which sums begin.
static int64_t middle_start(Context *context, GuardedSums sums, const Var *var) {
    Integers starts = {0};
    EACH (sum, sums)
        PUSH_UNIQUE(context, starts, range_left(sum->conditions, var).min);
    SORT_BY(context, starts, start, *start);
    return starts.items[starts.count / 2];
}

// An interval tree, so that an element of a tensor that was read in many slices is not tested
// against them all. The facts are what the choices above have settled.
static const Value *add_slices(Context *context, GuardedSums sums, VarList vars, IndexList facts) {
    EACH (var, vars) {
        int64_t cut = middle_start(context, sums, *var);
        GuardedSums below = {0}, above = {0}, across = {0};
        EACH (sum, sums) {
            Interval range = range_left(sum->conditions, *var);
            PUSH(context, *(range.min >= cut ? &above : range.max < cut ? &below : &across), *sum);
        }
        if (below.count == 0)
            continue;
        const Index *sides[] = {condition_below(context, index_var(context, *var), cut),
                                condition_at_least(context, index_var(context, *var), cut)};
        IndexList is_below = LIST_OF(IndexList, sides, 1),
                  is_above = LIST_OF(IndexList, sides + 1, 1);
        const Value *low =
            add_slices(context, below, vars, conditions_join(context, facts, is_below));
        const Value *high =
            add_slices(context, above, vars, conditions_join(context, facts, is_above));
        return plus(context, across.count > 0 ? add_slices(context, across, vars, facts) : NULL,
                    value_guard(context, is_below, low, high));
    }
    ValueList terms = {0};
    EACH (sum, sums)
        PUSH(context, terms,
             guarded(context, not_implied(context, facts, sum->conditions), sum->value));
    return add_up(context, terms.items, terms.count);
}

// One for each list of conditions.
static GuardedSums collect_alike(Context *context, GuardedSums sums) {
    GuardedSums collected = {0};
    ValueList *values = NEW_ARRAY(context, ValueList, sums.count);
    EACH (sum, sums) {
        int at = 0;
        while (at < collected.count && !SAME_ITEMS(collected.items[at].conditions, sum->conditions))
            at++;
        if (at == collected.count)
            PUSH(context, collected, *sum);
        PUSH(context, values[at], sum->value);
    }
    for (int at = 0; at < collected.count; at++)
        collected.items[at].value = add_up(context, values[at].items, values[at].count);
    return collected;
}

static bool are_exclusive(Context *context, IndexList facts, Alternatives alternatives) {
    if (alternatives.count > MAX_CHOICES)
        return false;
    EACH (first, alternatives)
        for (const IndexList *second = alternatives.items; second < first; second++)
            if (first->count == 0 || second->count == 0 ||
                !cannot_hold(context, conditions_join(context, facts,
                                                      conditions_join(context, *first, *second))))
                return false;
    return true;
}

Total add_sums(Context *context, GuardedSums sums) {
    sums = collect_alike(context, sums);
    if (sums.count == 1)
        return (Total){sums.items[0], sums.items[0].conditions};
    Alternatives rests = {0};
    EACH (sum, sums)
        PUSH(context, rests, sum->conditions);
    IndexList common = take_common(context, rests), any = disjunction(context, common, rests);
    const Value *value = NULL;
    if (are_exclusive(context, common, rests)) {
        int last = sums.count - 1;
        value = guarded(context, any.count > 0 ? rests.items[last] : any, sums.items[last].value);
        for (int i = last - 1; i >= 0; i--)
            value = value_guard(context, rests.items[i], sums.items[i].value, value);
    } else {
        VarList tested = {0};
        for (int i = 0; i < sums.count; i++) {
            sums.items[i].conditions = rests.items[i];
            EACH (condition, rests.items[i])
                if (sums.count > MAX_CHOICES)
                    index_collect_vars(context, *condition, &tested);
        }
        value = add_slices(context, sums, tested, (IndexList){0});
    }
    return (Total){{sums.items[0].vars, common, value}, conditions_join(context, common, any)};
}
