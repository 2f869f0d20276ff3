// Proves loads inside their tensors, and guards the rest.
#include "passes/normalize/bounds/sites.h"

#include "ir/mutate.h"
#include "ir/simplify.h"
#include "passes/analysis.h"
#include "passes/rewrites.h"

static IndexList common_prefix(IndexList a, IndexList b) {
    int count = 0;
    while (count < a.count && count < b.count && a.items[count] == b.items[count])
        count++;
    return LIST_OF(IndexList, a.items, count);
}

// Tells the operands that the site uses them, and what holds when it does.
static void pass_facts_down(Context *context, const Site *site) {
    GuardedOperands operands = guarded_operands(context, site->value);
    EACH (each, operands) {
        Site *operand = map_get(&site->owner->site_of, each->value);
        operand->is_in_data |= site->is_in_data || each->is_data;
        if (!site->is_evaluated || var_points(site->value->vars) == 0)
            continue;
        IndexList facts = facts_at(context, site->facts, *each);
        operand->facts = operand->is_evaluated ? common_prefix(operand->facts, facts) : facts;
        operand->is_evaluated = true;
        PUSH(context, operand->parents, {site, each});
    }
}

static void find_sites(Context *context, Definition *definition, const Map *definition_of) {
    const Stage *stage = definition->stage;
    EACH_NODE (node, context, stage->value) {
        Site *site = NEW(context, Site);
        *site = (Site){.value = node,
                       .owner = definition,
                       .source = map_get(definition_of, node->tensor),
                       .is_evaluated = node == stage->value && stage->tensor->size > 0};
        map_put(context, &definition->site_of, node, site);
        PUSH(context, definition->sites, site);
    }
    for (int i = definition->sites.count - 1; i >= 0; i--)
        pass_facts_down(context, definition->sites.items[i]);
}

static DefinitionList find_definitions(const Program *program) {
    Context *context = program->context;
    int count = program->stages.count;
    DefinitionList definitions =
        LIST_OF(DefinitionList, NEW_ARRAY(context, Definition, count), count);
    Map definition_of = {0};
    for (int i = 0; i < count; i++) {
        definitions.items[i].stage = program->stages.items[i];
        map_put(context, &definition_of, program->stages.items[i]->tensor, &definitions.items[i]);
    }
    EACH (definition, definitions)
        find_sites(context, definition, &definition_of);
    return definitions;
}

static void refuse_placeholders(Context *context, DefinitionList definitions) {
    TensorList missing = {0};
    Map seen = {0};
    EACH (definition, definitions)
        EACH (site, definition->sites) {
            Tensor *tensor = (*site)->value->tensor;
            if (tensor && !(*site)->source && !tensor->is_input && !tensor->data &&
                map_add(context, &seen, tensor))
                PUSH(context, missing, tensor);
        }
    if (missing.count == 0)
        return;

    Text names = {0};
    EACH (tensor, missing)
        append(context, &names, "%s%s", names.length > 0 ? ", " : "", (*tensor)->name);
    fail(context, FAULT_INPUT, missing.items[0]->place, "%s %s with no definition and no values",
         names.chars, missing.count == 1 ? "is a placeholder" : "are placeholders");
}

static void note_suspects(Context *context, const Site *site, SuspectList *suspects) {
    for (int axis = 0; axis < site->value->indices.count; axis++) {
        IndexList bounds =
            not_implied(context, site->facts, padded_bounds(context, site->value, axis));
        EACH (bound, bounds)
            PUSH(context, *suspects, (Suspect){site, axis, *bound});
    }
}

// The state maps each node to its site. Data may be computed outside the guards round its index.
static const Value *guard_load(Mutator *mutator, const Value *node) {
    const Site *site = map_get(mutator->state, node);
    node = mutate_operands(mutator, *node);
    if (node->op != OP_LOAD)
        return node;
    return safe_load(mutator->context, node, site->is_in_data ? (IndexList){0} : site->facts);
}

static void guard_loads(Context *context, Definition *definition, SuspectList *suspects) {
    EACH (site, definition->sites)
        if ((*site)->value->op == OP_LOAD && (*site)->is_evaluated)
            note_suspects(context, *site, suspects);
    Mutator guarder = {context, guard_load, &definition->site_of, &(Map){0}};
    definition->stage->value = mutate(&guarder, definition->stage->value);
}

void check_bounds(Program *program) {
    Context *context = program->context;
    DefinitionList definitions = find_definitions(program);
    refuse_placeholders(context, definitions);

    SuspectList suspects = {0};
    EACH (definition, definitions)
        guard_loads(context, definition, &suspects);
    if (suspects.count > 0)
        refuse_stray_reads(context, definitions, suspects);
}
