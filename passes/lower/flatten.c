// Makes a stage's loads what the loop form wants: one position each, and safe without the guards
// round them, which become plain selections.
#include "ir/simplify.h"
#include "passes/analysis.h"
#include "passes/lower/lower.h"

static bool is_pack(const Lowering *lowering, const Tensor *tensor) {
    EACH (pack, lowering->packs)
        if (pack->stage->tensor == tensor)
            return true;
    return false;
}

// Whether its position can lie outside the tensor when a guard further out fails.
static bool may_stray(const Lowering *lowering, const Value *load) {
    Interval range = element_position(lowering->context, load->tensor, load->indices)->range;
    return !is_pack(lowering, load->tensor) && (range.min < 0 || range.max >= load->tensor->size);
}

typedef struct {
    const Lowering *lowering;
    Mutator guarded; // for data, and for what is computed even where a guard round it fails
    Mutator unguarded;
} Flattener;

// `operand` is a load, or a guard directly round one, which becomes its mask.
static const Value *flatten_load(Flattener *flattener, const Value *operand) {
    Context *context = flattener->lowering->context;
    const Value *load = padded_load(operand);
    const Index *position = element_position(context, load->tensor, load->indices);
    const Value *flat = value_load(
        context, load->tensor, mutate_data(&flattener->guarded, LIST_OF(IndexList, &position, 1)));
    if (operand == load)
        return flat;
    return value_guard(context, mutate_data(&flattener->guarded, operand->indices), flat,
                       operand->args[1]);
}

static const Value *flatten_guarded(Mutator *mutator, const Value *node) {
    Flattener *flattener = mutator->state;
    const Value *load = padded_load(node);
    if (!load)
        return mutate_operands(mutator, *node);
    if (may_stray(flattener->lowering, load))
        node = safe_load(mutator->context, node, (IndexList){0});
    return flatten_load(flattener, node);
}

static const Value *flatten_unguarded(Mutator *mutator, const Value *node) {
    Flattener *flattener = mutator->state;
    if (padded_load(node))
        return flatten_load(flattener, node);
    Value fields = *node;
    fields.indices = mutate_data(&flattener->guarded, node->indices);
    return mutate_arguments(node->op == OP_GUARD ? &flattener->guarded : mutator, fields);
}

// Idle lanes of a reduction must not reach its result, so its range becomes whole vectors under a
// guard. A loop that data ends has only whole tiles.
static const Value *fill_last_step(Lowering *lowering, int v, const Value *term) {
    Context *context = lowering->context;
    const Nest *nest = lowering->nest;
    const Var *var = nest->vars.items[v];
    int64_t step = has_var(nest->open, v)            ? lowering->schedule->tile[v]
                   : v == lowering->schedule->vector ? nest->lanes
                                                     : 1;
    if (var->extent % step == 0)
        return term;
    Substitution wider = {.context = context};
    lowering->vars[v] = rebind_range(&wider, var, 0, round_up(var->extent, step));
    lowering->conditions = substitute_indices(&wider, lowering->conditions);
    EACH (pack, lowering->packs)
        if (pack->prefetch)
            pack->prefetch = substitute_index(&wider, pack->prefetch);
    const Index *in_range =
        condition_below(context, index_var(context, lowering->vars[v]), var->extent);
    return value_guard(context, LIST_OF(IndexList, &in_range, 1), substitute_value(&wider, term),
                       lowering->identity);
}

// The stage's term, with the packs in place of their operands.
static const Value *packed_term(Lowering *lowering) {
    const Nest *nest = lowering->nest;
    Map packed = {0};
    const Pack *pack = lowering->packs.items;
    EACH (access, nest->accesses)
        if (packing_of(nest, lowering->schedule, access) != PACK_NONE)
            map_put(lowering->context, &packed, access->operand, pack++->operand);
    const Value *term = replace_values(lowering->context, &packed, nest->reduction->args[0]);
    for (int v = nest->outputs; v < nest->vars.count; v++)
        term = fill_last_step(lowering, v, term);
    return term;
}

// A maximum in short lanes starts from the least that they hold.
static const Value *lane_identity(const Nest *nest) {
    Value identity = *value_identity(nest->context, nest->reduction);
    if (!is_float(nest->type))
        identity.constant.integer = interval_clamp(identity.range, type_range(nest->type)).min;
    return value_make(nest->context, identity);
}

void flatten_stage(Lowering *lowering) {
    Context *context = lowering->context;
    const Nest *nest = lowering->nest;
    const Stage *stage = nest->stage;
    Flattener flattener = {.lowering = lowering};
    flattener.guarded = (Mutator){context, flatten_guarded, &flattener, &(Map){0}};
    flattener.unguarded = (Mutator){context, flatten_unguarded, &flattener, &(Map){0}};
    Mutator *guarded = &flattener.guarded,
            *whole = stage->domain.count > 0 ? guarded : &flattener.unguarded;
    for (int v = 0; v < nest->vars.count; v++)
        lowering->vars[v] = nest->vars.items[v];
    EACH (condition, nest->conditions)
        PUSH(context, lowering->conditions, condition->index);
    lowering->domain = mutate_data(guarded, stage->domain);
    const Index *position = element_position(context, stage->tensor, stage->store);
    lowering->position = mutate_data(guarded, LIST_OF(IndexList, &position, 1)).items[0];

    const Value *result = stage->value;
    if (nest->reduction) {
        lowering->identity = lane_identity(nest);
        const Value *term = packed_term(lowering);
        lowering->live = mutate_data(guarded, live_conditions(context, term, lowering->identity));
        lowering->term = mutate(whole, term);
        result = replace_value(context, result, nest->reduction, register_value(lowering, 0));
    }
    lowering->conditions = mutate_data(guarded, lowering->conditions);
    lowering->result = mutate(whole, result);
}
