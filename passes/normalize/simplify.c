// Simplifies a stage's indices, and each guard with what the guards round it have established.
#include "ir/simplify.h"
#include "ir/conditions.h"
#include "passes/analysis.h"
#include "passes/rewrites.h"
#include "passes/substitute.h"

// A shared value is simplified again under each set of facts, so those are rationed.
enum { MAX_FACT_SETS = 512 };

typedef struct {
    Mutator *in_data; // which knows no facts
    IndexList facts;  // what the guards further out have established
    int *fact_sets;   // so far, in the whole stage
} Simplifier;

static const Value *simplify_knowing(Mutator *mutator, IndexList facts, const Value *value) {
    Simplifier inner = *(const Simplifier *)mutator->state;
    if (facts.count == 0 || value->op == OP_CONSTANT || *inner.fact_sets == MAX_FACT_SETS)
        return mutate(mutator, value);
    ++*inner.fact_sets;
    // A chain of choices must not pile up bounds on one variable.
    IndexList kept = not_implied(mutator->context, facts, inner.facts);
    inner.facts = conditions_join(mutator->context, kept, facts);
    return mutate(&(Mutator){mutator->context, mutator->rule, &inner, &(Map){0}}, value);
}

// A guard that is padding if `guard` is.
static const Value *guard_like(Context *context, const Value *guard, IndexList conditions,
                               const Value *value, const Value *fill) {
    Value fields = {.op = OP_GUARD,
                    .indices = conditions,
                    .args = {value, fill},
                    .is_padding = guard->is_padding};
    return conditions.count > 0 ? value_make(context, fields) : value;
}

// Whether a factor is zero wherever the condition fails, once it is padded.
static bool is_bound_of_a_factor(Context *context, FactorList factors, const Index *condition) {
    EACH (factor, factors)
        if (facts_imply(load_bounds(context, padded_load(factor->value)), condition))
            return true;
    return false;
}

// A product of a padded tensor and a padded stage of products have one normal form: the padding
// goes on the factor whose bounds it follows. A guard that was written must stay, since the other
// factors may not be finite where it fails.
static const Value *pad_factors(Context *context, const Value *term) {
    if (!term->is_padding || term->args[0]->op != OP_MUL)
        return term;
    FactorList factors = product_factors(context, term->args[0], false);
    EACH (factor, factors)
        if (factor->value->op != OP_LOAD &&
            !(padded_load(factor->value) && factor->value->is_padding))
            return term;
    IndexList kept = {0};
    EACH (condition, term->indices)
        if (!is_bound_of_a_factor(context, factors, *condition))
            PUSH(context, kept, *condition);
    if (kept.count == term->indices.count)
        return term;

    Map padded = {0};
    EACH (factor, factors) {
        Value fields = *safe_load(context, factor->value, kept);
        fields.is_padding = fields.op == OP_GUARD;
        map_put(context, &padded, factor->value, value_make(context, fields));
    }
    return guard_like(context, term, kept, replace_values(context, &padded, term->args[0]),
                      term->args[1]);
}

static const Value *simplify_guard(Mutator *mutator, const Value *guard) {
    Context *context = mutator->context;
    const Simplifier *simplifier = mutator->state;
    const Value *inner = guard->args[0];
    if (inner->op == OP_GUARD && inner->args[1] == guard->args[1] &&
        guard->indices.count + inner->indices.count <= MAX_CONDITIONS)
        return mutate(mutator, guard_like(context, guard->is_padding ? inner : guard,
                                          conditions_join(context, guard->indices, inner->indices),
                                          inner->args[0], inner->args[1]));

    Substitution known = {.context = context, .facts = simplifier->facts};
    IndexList conditions, otherwise = {0};
    if (!substitute_conditions(&known, mutate_data(simplifier->in_data, guard->indices),
                               &conditions))
        return mutate(mutator, guard->args[1]);
    if (conditions.count == 1)
        PUSH(context, otherwise, condition_not(context, conditions.items[0]));
    inner = simplify_knowing(mutator, conditions, inner);
    const Value *fill = simplify_knowing(mutator, otherwise, guard->args[1]);
    return inner == fill && fill->op == OP_CONSTANT
               ? fill
               : guard_like(context, guard, conditions, inner, fill);
}

// A comparison that is counted is a guard, which can clip the loops.
static const Value *without_casts(Context *context, const Value *term) {
    const Value *guard = term;
    while (guard->op == OP_CAST)
        guard = guard->args[0];
    if (!is_indicator(guard) || !value_is_number(guard->args[1], 0))
        return term;
    return guard_like(context, guard, guard->indices, value_constant(context, term->type, 1),
                      value_constant(context, term->type, 0));
}

// Two reductions become one when nothing but a guard stands between them.
static const Value *simplify_reduction(Context *context, const Value *outer) {
    const Value *identity = value_identity(context, outer);
    const Value *term = outer->args[0];
    if (var_points(outer->vars) == 0 || term == identity)
        return identity;

    bool is_guarded = term->op == OP_GUARD && term->args[1] == identity;
    const Value *inner = is_guarded ? term->args[0] : term;
    if (inner->op != OP_REDUCE || inner->reducer != outer->reducer)
        return outer;
    VarList vars = LIST_OF(VarList, outer->vars.items, outer->vars.count);
    PUSH_ALL(context, vars, inner->vars);
    term = is_guarded ? guard_like(context, term, term->indices, inner->args[0], identity)
                      : inner->args[0];
    return value_reduce(context, outer->reducer, vars, term);
}

static const Value *simplify_node(Mutator *mutator, const Value *node) {
    Context *context = mutator->context;
    const Simplifier *simplifier = mutator->state;
    if (node->op == OP_GUARD)
        return simplify_guard(mutator, node);
    if (node->op == OP_LOAD && node->tensor->size == 0) // so no guard lets it happen
        return value_constant(context, node->type, 0);
    if (node->op == OP_CAST && node->type == compute_type(node->args[0]->type))
        return mutate(mutator, node->args[0]);

    Value fields = *node;
    Substitution known = {.context = context, .facts = simplifier->facts};
    fields.indices = mutate_data(simplifier->in_data, node->indices);
    if (known.facts.count > 0)
        fields.indices = substitute_indices(&known, fields.indices);
    if (node->op == OP_REDUCE && node->reducer == OP_ADD)
        fields.args[0] = pad_factors(context, without_casts(context, node->args[0]));
    node = mutate_arguments(mutator, fields);
    return node->op == OP_REDUCE ? simplify_reduction(context, node) : node;
}

void simplify_stage(const Program *program, Stage *stage) {
    enum { MAX_ROUNDS = 4 };
    Context *context = program->context;
    const Value *before = NULL;
    for (int round = 0; round < MAX_ROUNDS && stage->value != before; round++) {
        before = stage->value;
        Substitution substitution = {.context = context};
        VarList vars = stage_all_vars(context, stage);
        EACH (var, vars)
            if ((*var)->extent == 1)
                rebind(&substitution, *var, index_constant(context, 0), (VarList){0});
        substitute_stage(&substitution, stage);

        Mutator in_data = {.context = context, .rule = simplify_node, .done = &(Map){0}};
        Simplifier plain = {&in_data, {0}, &(int){0}},
                   simplifier = {&in_data, stage->domain, plain.fact_sets};
        in_data.state = &plain;
        stage->value =
            mutate(&(Mutator){context, simplify_node, &simplifier, &(Map){0}}, stage->value);
    }
}

void simplify_stages(Program *program) {
    EACH (stage, program->stages) {
        simplify_stage(program, *stage);
        if (largest_index(program->context, *stage) > MAX_SIMPLIFIED_SIZE)
            fail(program->context, FAULT_LIMIT, (*stage)->tensor->place,
                 "an index of %s has more than %d variables, quotients and remainders, even when "
                 "simplified",
                 tensor_title((*stage)->tensor), MAX_SIMPLIFIED_SIZE);
    }
    program_prune(program);
}
