// Readies a program to be differentiated: each reduction gets a stage, so that an adjoint can read
// its value and need not repeat it.
#include "ir/mutate.h"
#include "ir/print/spelling.h"
#include "ir/recurrence.h"
#include "passes/analysis.h"
#include "passes/gradient/formulas.h"
#include "passes/gradient/logic.h"
#include "passes/gradient/phases.h"
#include "passes/passes.h"
#include "passes/recurrence/recurrence.h"

// Without those that have variables from outside the scope, and the data that those protect.
static IndexList in_scope(Context *context, IndexList conditions, VarList scope) {
    IndexList kept = {0}, ordered = in_order_of_testing(context, conditions);
    bool has_gap = false;
    EACH (condition, ordered) {
        VarList vars = LIST_OF(VarList, scope.items, scope.count);
        index_collect_vars(context, *condition, &vars);
        has_gap |= vars.count > scope.count;
        if (vars.count == scope.count && !(has_gap && (*condition)->has_data))
            PUSH(context, kept, *condition);
    }
    return kept;
}

static void add_reach(Context *context, const Stage *stage, Map *reach, const Value *node,
                      IndexList conditions) {
    const IndexList *earlier = map_get(reach, node);
    if (earlier && !SAME_ITEMS(*earlier, conditions)) {
        VarList scope = value_free_vars(context, node);
        PUSH_ALL(context, scope, stage->vars);
        IndexList both[] = {in_scope(context, *earlier, scope),
                            in_scope(context, conditions, scope)};
        IndexList common = take_common(context, LIST_OF(Alternatives, both, 2));
        conditions = conditions_join(context, common,
                                     disjunction(context, common, LIST_OF(Alternatives, both, 2)));
    }
    map_put(context, reach, node, duplicate(context, &conditions, 1, sizeof conditions));
}

// From each node to the conditions under which it is computed.
static Map find_reach(Context *context, const Stage *stage) {
    Map reach = {0};
    add_reach(context, stage, &reach, stage->value, (IndexList){0});
    ValueList nodes = value_nodes(context, stage->value);
    for (int at = nodes.count - 1; at >= 0; at--) {
        const IndexList *outer = map_get(&reach, nodes.items[at]);
        GuardedOperands operands = guarded_operands(context, nodes.items[at]);
        EACH (operand, operands)
            add_reach(context, stage, &reach, operand->value,
                      operand->failing.count > 0 ? otherwise(context, *outer, operand->failing)
                                                 : facts_at(context, *outer, *operand));
    }
    return reach;
}

static bool may_leave(Context *context, IndexList facts, const Index *subscript, Interval range) {
    IndexList inside = {0};
    conditions_add_range(context, &inside, subscript, range.min, range.max + 1);
    EACH (bound, inside)
        if (!cannot_hold(context, otherwise(context, facts, LIST_OF(IndexList, bound, 1))))
            return true;
    return false;
}

// The state maps each node to its reach. Where data has a say, every element is checked as it runs.
static const Value *pad_if_stray(Mutator *mutator, const Value *node) {
    Context *context = mutator->context;
    Value fields = *node;
    int64_t padding[MAX_RANK];
    const IndexList *reach = map_get(mutator->state, node);
    for (int axis = 0; node->tensor && axis < node->indices.count; axis++) {
        const Index *subscript = node->indices.items[axis];
        int64_t own = load_padding(node, axis), last = node->tensor->shape[axis] - 1;
        bool strays = !subscript->has_data && !any_has_data(*reach) &&
                      may_leave(context, *reach, subscript, (Interval){-own, last + own});
        padding[axis] = strays ? max64(-subscript->range.min, subscript->range.max - last) : own;
        fields.padding = padding;
    }
    return mutate_operands(mutator, fields);
}

void pad_stray_reads(Program *program) {
    Context *context = program->context;
    bool is_checked = false;
    EACH (each, program->stages) {
        Stage *stage = *each;
        if (is_always_readable(context, stage->value))
            continue;
        Map reach = find_reach(context, stage);
        const Value *padded =
            mutate(&(Mutator){context, pad_if_stray, &reach, &(Map){0}}, stage->value);
        if (padded != stage->value && !is_checked)
            simplify_program(program_clone(context, program), &(PassOptions){.as_written = true});
        is_checked |= padded != stage->value;
        stage->value = padded;
    }
}

// As many of the conditions as have data that is done, with the parts in that replaced.
static IndexList done_conditions(Mutator *replacer, IndexList conditions) {
    Context *context = replacer->context;
    IndexList done = in_order_of_testing(context, conditions);
    for (int i = 0; i < done.count; i++)
        EACH_NODE (node, context, value_index(context, TYPE_I64, done.items[i]))
            if (node->op == OP_REDUCE && !map_get(replacer->done, node))
                done.count = i;
    return mutate_data(replacer, done);
}

// One that reads a recurrence is a member of it, and needs an axis for each of its levels.
static const Value *store_part(Program *program, const Stage *owner, const Value *part) {
    Context *context = program->context;
    const Tensor *tensor = owner->tensor;
    if (!reads_member(context, part, tensor->recurrence))
        return program_store_part(program, tensor, part);
    VarList vars = value_free_vars(context, part), steps = level_vars(context, owner);
    EACH (step, steps)
        PUSH_UNIQUE(context, vars, *step);
    sort_vars(vars);
    Stage *stage = stage_of_part(program, tensor, vars, part);
    program_add_stage(program, stage);
    return value_load(context, stage->tensor, stage->store);
}

static void split_stage(Program *program, SplitStage *split, Map *names) {
    Context *context = program->context;
    const Tensor *owner = split->stage->tensor;
    Map reach = find_reach(context, split->stage);
    Mutator replacer = {.context = context, .done = &(Map){0}};
    EACH_NODE (node, context, split->written) {
        if (node->op != OP_REDUCE || node == split->written)
            continue;
        const Value *part = mutate(&replacer, node);
        if (!is_always_readable(context, part) || reads_member(context, part, owner->recurrence))
            part = value_guard(context,
                               done_conditions(&replacer, *(IndexList *)map_get(&reach, node)),
                               part, value_constant(context, part->type, 0));
        const Value *load = store_part(program, split->stage, part);
        load->tensor->name = claim_name(
            context, names, format(context, "%s_%s", owner->name, reducer_name(node->reducer)));
        load->tensor->label = tensor_title(owner);
        load->tensor->recurrence = owner->recurrence;
        map_put(context, replacer.done, node, load);
    }
    split->stage->value = mutate(&replacer, split->written);
}

// Takes the stages from `first` on as parts.
static void note_parts(const Program *program, SplitStage *split, int first) {
    for (int i = first; i < program->stages.count; i++)
        PUSH(program->context, split->parts, program->stages.items[i]->tensor);
}

// A stabilizer has no adjoint, and is known for one by its reduction.
static void split_running_folds(Program *program, const Map *split_of, Map *names) {
    Map stabilizers = find_stabilizers(program);
    StageList stages = program_take_stages(program);
    EACH (stage, stages) {
        int first = program->stages.count;
        if (!map_get(&stabilizers, (*stage)->tensor))
            write_as_recurrence(program, *stage, names);
        note_parts(program, map_get(split_of, (*stage)->tensor), first);
        program_add_stage(program, *stage);
    }
}

SplitStages split_into_parts(Program *program, Map *names) {
    Context *context = program->context;
    StageList stages = program_take_stages(program);
    SplitStages all =
        LIST_OF(SplitStages, NEW_ARRAY(context, SplitStage, stages.count), stages.count);
    Map split_of = {0};
    for (int i = 0; i < stages.count; i++) {
        SplitStage *split = &all.items[i];
        *split = (SplitStage){.stage = stages.items[i], .written = stages.items[i]->value};
        int first = program->stages.count;
        if (find_reduction(context, split->written))
            split_stage(program, split, names);
        note_parts(program, split, first);
        program_add_stage(program, split->stage);
        for (; first < program->stages.count; first++)
            map_put(context, &split_of, program->stages.items[first]->tensor, split);
    }
    order_recurrences(program);
    split_running_folds(program, &split_of, names);
    order_recurrences(program);
    return all;
}

void rejoin_parts(Program *program, SplitStages split) {
    Context *context = program->context;
    Map families = {0}, shared = {0};
    EACH (each, split) {
        map_put(context, &families, each->stage->tensor, each);
        EACH (part, each->parts) {
            map_put(context, &families, *part, each);
            if ((*part)->is_input || (*part)->is_output)
                map_add(context, &shared, *part);
        }
    }
    EACH (stage, program->stages) {
        TensorList reads = stage_reads(context, *stage);
        EACH (read, reads)
            if (map_get(&families, *read) != map_get(&families, (*stage)->tensor))
                map_add(context, &shared, *read);
    }
    EACH (each, split) {
        bool is_shared = false;
        EACH (part, each->parts)
            is_shared |= map_get(&shared, *part) != NULL;
        if (!is_shared)
            each->stage->value = each->written;
    }
}
