// A guard's fill travels with it. Where S is -inf, exp(S - M) is 0, and a sum has no such term. So
// a mask becomes a bound on the loops of the stages after it, and then on those of the stages
// before.
#include <math.h>

#include "ir/arithmetic.h"
#include "ir/conditions.h"
#include "ir/simplify.h"
#include "passes/analysis.h"
#include "passes/estimates.h"
#include "passes/rewrites.h"
#include "passes/substitute.h"

#define MOST_LEFT 0.85 // the share of the points that a mask may leave, and still be worth a test

// A value is `fill` wherever one of the conditions fails.
typedef struct {
    IndexList conditions;
    const Value *fill;
} Mask;

typedef struct {
    const Stage *stage;
    Mask mask;
} MaskedStage;

typedef struct {
    Context *context;
    Map masks;  // of values
    Map stages; // from a tensor to its MaskedStage
} Masker;

// Those that could clip a loop, if together they leave out enough.
static IndexList worthwhile(Context *context, IndexList conditions) {
    IndexList kept = {0};
    EACH (condition, conditions) {
        bool has_var = false;
        EACH (term, (*condition)->terms)
            has_var |= !term->atom->has_data;
        if (has_var && !facts_imply(kept, *condition))
            PUSH(context, kept, *condition);
    }
    return conditions_share(context, kept) <= MOST_LEFT ? kept : (IndexList){0};
}

static Mask mask_of(const Masker *masker, const Value *value) {
    const Mask *mask = value ? map_get(&masker->masks, value) : NULL;
    return mask ? *mask : (Mask){0};
}

static Mask joined(Context *context, Mask a, Mask b) {
    if (!a.fill || !b.fill || !same_constant(a.fill, b.fill))
        return a.fill ? a : b;
    return (Mask){conditions_join(context, a.conditions, b.conditions), a.fill};
}

static Mask guard_mask(const Masker *masker, const Value *guard) {
    Context *context = masker->context;
    if (guard->args[1]->op == OP_CONSTANT)
        return joined(context, (Mask){guard->indices, guard->args[1]},
                      mask_of(masker, guard->args[0]));
    if (guard->args[0]->op != OP_CONSTANT || guard->indices.count > 1)
        return (Mask){0};
    IndexList otherwise = {0};
    PUSH(context, otherwise, condition_not(context, guard->indices.items[0]));
    return joined(context, (Mask){otherwise, guard->args[0]}, mask_of(masker, guard->args[1]));
}

// What an operation gives where operand `at` is `fill`, if that does not depend on the others. Here
// 0 times anything is 0, and an infinity plus anything is that infinity.
static const Value *fill_after(Context *context, const Value *node, int at, const Value *fill) {
    if (node->op == OP_CAST)
        return value_scalar(context, node->type, convert(fill->type, node->type, fill->constant));
    Scalar operands[3] = {0};
    bool is_known = true;
    for (int i = 0; i < op_info(node->op)->arity; i++) {
        const Value *operand = i == at ? fill : node->args[i];
        is_known &= operand->op == OP_CONSTANT;
        operands[i] = operand->constant;
    }
    bool multiplies = node->op == OP_MUL || (node->op == OP_DIV && at == 0);
    bool adds = node->op == OP_ADD || node->op == OP_SUB || (node->op == OP_FMA && at == 2);
    if (!is_known && multiplies && value_is_number(fill, 0))
        return fill;
    if (!is_known && !(adds && isinf(value_number(fill))))
        return NULL;
    // Any other number would have to be rounded as the generated code rounds it.
    const Value *result =
        value_scalar(context, node->type, compute(node->type, node->op, operands));
    return value_is_number(result, 0) || isinf(value_number(result)) ? result : NULL;
}

static Mask find_mask(const Masker *masker, const Value *node) {
    Context *context = masker->context;
    Mask mask = {0};
    if (node->op == OP_GUARD)
        return guard_mask(masker, node);
    for (int i = 0; i < op_info(node->op)->arity && node->op != OP_REDUCE; i++) {
        Mask operand = mask_of(masker, node->args[i]);
        if (operand.fill)
            mask = joined(context, mask,
                          (Mask){operand.conditions, fill_after(context, node, i, operand.fill)});
    }
    return mask;
}

static const Value *note_mask(Masker *masker, const Value *node) {
    Mask mask = find_mask(masker, node);
    if (mask.fill)
        map_put(masker->context, &masker->masks, node,
                duplicate(masker->context, &mask, 1, sizeof mask));
    return node;
}

// A load of a masked stage gets that stage's guard, and a reduction gets that of its term.
static const Value *spread(Mutator *mutator, const Value *node) {
    Context *context = mutator->context;
    Masker *masker = mutator->state;
    node = mutate_operands(mutator, *node);
    const MaskedStage *source = node->tensor ? map_get(&masker->stages, node->tensor) : NULL;
    if (source) {
        Substitution at_load = substitution_at(context, source->stage, node);
        node = value_guard(context, substitute_indices(&at_load, source->mask.conditions), node,
                           source->mask.fill);
    } else if (node->op == OP_REDUCE) {
        Mask mask = mask_of(masker, node->args[0]);
        IndexList fresh = {0};
        if (mask.fill && same_constant(mask.fill, value_identity(context, node)))
            fresh = not_implied(context, live_terms(context, node), mask.conditions);
        const Value *term =
            value_guard(context, worthwhile(context, fresh), node->args[0], mask.fill);
        node = value_reduce(context, node->reducer, node->vars, term);
    }
    return note_mask(masker, node);
}

// Whether one stage writes all of the tensor, and each subscript is a variable of its own or 0.
static bool is_whole(const Stage *stage) {
    EACH (subscript, stage->store)
        if (!index_as_var(*subscript) && (*subscript)->range.max > 0)
            return false;
    return var_points(stage->vars) == (double)stage->tensor->size && !stage->tensor->is_constant &&
           !stage->tensor->recurrence;
}

static bool is_padded_copy(Context *context, const Stage *stage) {
    const Value *load = padded_load(stage->value);
    return load && load_bounds(context, load).count > 0;
}

void spread_masks(Program *program) {
    Context *context = program->context;
    Masker masker = {.context = context};
    Mutator mutator = {context, spread, &masker, &(Map){0}};
    EACH (each, program->stages) {
        Stage *stage = *each;
        const Value *before = stage->value;
        stage->value = mutate(&mutator, before);
        MaskedStage masked = {stage, mask_of(&masker, stage->value)};
        masked.mask.conditions = worthwhile(context, masked.mask.conditions);
        // A padded copy is stored so that its readers need no guards.
        bool is_masked = masked.mask.conditions.count > 0 && is_whole(stage) &&
                         !is_padded_copy(context, stage) &&
                         !(is_pinned(stage->tensor) && find_reduction(context, stage->value));
        if (is_masked)
            map_put(context, &masker.stages, stage->tensor,
                    duplicate(context, &masked, 1, sizeof masked));
        if (is_masked && is_pinned(stage->tensor)) // it must hold what its readers take it to
            stage->value =
                value_guard(context, masked.mask.conditions, stage->value, masked.mask.fill);
        if (stage->value != before)
            simplify_stage(program, stage);
    }
}

// Those of `a` that `b` implies, or all if there is no `b` yet.
static IndexList *in_common(Context *context, IndexList a, const IndexList *b) {
    IndexList *common = NEW(context, IndexList);
    EACH (condition, a)
        if (!b || facts_imply(*b, *condition))
            PUSH(context, *common, *condition);
    return common;
}

static void note_facts(Context *context, Map *facts, const void *key, IndexList holding) {
    map_put(context, facts, key, in_common(context, holding, map_get(facts, key)));
}

// What the facts at a load say about the element that it reads, in the variables of its producer.
static IndexList facts_of_element(Context *context, const Stage *producer, const Value *load,
                                  IndexList facts) {
    Substitution renaming = {.context = context};
    VarList renamed = {0};
    for (int axis = 0; axis < load->indices.count; axis++) {
        const Index *subscript = load->indices.items[axis];
        const Var *var = index_as_var(index_offset(context, subscript, -subscript->constant));
        if (!var)
            continue;
        bind(&renaming, var,
             index_offset(context, producer->store.items[axis], -subscript->constant));
        PUSH(context, renamed, var);
    }
    IndexList result = {0};
    EACH (fact, facts) {
        VarList vars = {0};
        index_collect_vars(context, *fact, &vars);
        if (vars_except(context, vars, renamed).count == 0)
            PUSH(context, result, substitute_index(&renaming, *fact));
    }
    return result;
}

// A load, and what holds wherever its value is used.
typedef struct {
    const Value *load;
    IndexList facts;
} Need;

typedef LIST(Need) Needs;

static bool holds_of_all(Context *context, const Stage *producer, Needs needs,
                         const Index *condition) {
    EACH (need, needs) {
        Substitution at_load = substitution_at(context, producer, need->load);
        if (!facts_imply(need->facts, substitute_index(&at_load, condition)))
            return false;
    }
    return true;
}

// What one load says of its elements may follow from another's subscripts alone.
static IndexList facts_of_needs(Context *context, const Stage *producer, Needs needs) {
    enum { MAX_ASKED = 4 };
    IndexList holding = {0};
    for (int i = 0; i < min64(needs.count, MAX_ASKED); i++) {
        IndexList facts =
            facts_of_element(context, producer, needs.items[i].load, needs.items[i].facts);
        EACH (fact, facts)
            if (!facts_imply(holding, *fact) && holds_of_all(context, producer, needs, *fact))
                PUSH(context, holding, *fact);
    }
    return holding;
}

// Adds the stage's loads to `needed`, which maps a tensor to its Needs.
static void note_needs(Context *context, const Stage *stage, const Map *needed) {
    enum { MAX_FACTS = 8 };
    Map facts = {0};
    ValueList nodes = value_nodes(context, stage_root(context, stage));
    note_facts(context, &facts, nodes.items[nodes.count - 1], stage->domain);
    for (int at = nodes.count - 1; at >= 0; at--) {
        const Value *node = nodes.items[at];
        IndexList holding = *(const IndexList *)map_get(&facts, node);
        Needs *needs = node->tensor ? map_get(needed, node->tensor) : NULL;
        if (needs)
            PUSH(context, *needs, {node, holding});
        GuardedOperands operands = guarded_operands(context, node);
        EACH (operand, operands) // data is computed wherever its variables are known
            note_facts(context, &facts, operand->value,
                       operand->is_data            ? (IndexList){0}
                       : holding.count < MAX_FACTS ? facts_at(context, holding, *operand)
                                                   : holding);
    }
}

static bool reads_any(Context *context, const Index *condition, const Map *tensors) {
    EACH_NODE (node, context, value_index(context, TYPE_I64, condition))
        if (node->tensor && map_get(tensors, node->tensor))
            return true;
    return false;
}

void restrict_domains(Program *program) {
    Context *context = program->context;
    Map needed = {0}, unwritten = {0}; // when the stage that is being visited begins
    EACH (stage, program->stages)
        if (is_whole(*stage) && !is_pinned((*stage)->tensor))
            map_put(context, &needed, (*stage)->tensor, NEW(context, Needs));
    for (int i = program->stages.count - 1; i >= 0; i--) {
        Stage *stage = program->stages.items[i];
        map_add(context, &unwritten, stage->tensor);
        const Needs *needs = map_get(&needed, stage->tensor);
        IndexList holding = needs ? facts_of_needs(context, stage, *needs) : (IndexList){0};
        IndexList fresh = {0};
        EACH (fact, holding)
            if (!facts_imply(stage->domain, *fact) && !reads_any(context, *fact, &unwritten))
                PUSH(context, fresh, *fact);
        fresh = worthwhile(context, fresh);
        if (fresh.count > 0) {
            stage->domain = conditions_join(context, fresh, stage->domain);
            guard_data(context, stage); // it may be larger than what its readers visit
            simplify_stage(program, stage);
        }
        note_needs(context, stage, &needed);
    }
}
