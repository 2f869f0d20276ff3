// Whether a subscript from data is in range is known only as the program runs. So the read is made
// harmless, which leaves later passes free to move it, and a stage of its own, under the same
// guards, fails the run. So too for a read that a condition on data may or may not keep in range.
#include <inttypes.h>

#include "ir/conditions.h"
#include "ir/integers.h"
#include "passes/analysis.h"
#include "passes/rewrites.h"
#include "passes/substitute.h"

// Of one axis of a tensor, for the loads that have one padding and the same variables there.
typedef struct {
    const Value *load; // the first
    int axis;
    ValueList tests; // for each load, 1 where its subscript is out of range
    bool is_needed;  // the guards do not rule that out
} Check;

typedef struct {
    Program *program;
    const Stage *stage;
    Map uncertain;  // the nodes that are computed or not as data has it
    bool can_share; // with several reductions, one check would run over the terms of them all
    LIST(Check *) all;
    Map by_key;
    Map checks;           // from a load to its Check on each axis, or NULL
    const Check *current; // that is being made
} Checker;

// A check's value where nothing strays: the identity of a maximum, so that guards clip loops.
static const Value *never(Context *context) {
    return reducer_identity(context, OP_MAX, TYPE_I32);
}

static const Value *either(Context *context, const Value *a, const Value *b) {
    return a == never(context) ? b : b == never(context) ? a : value_binary(context, OP_MAX, a, b);
}

static const Value *choose(Context *context, IndexList conditions, const Value *a, const Value *b) {
    return a == b ? a : value_guard(context, conditions, a, b);
}

static const Value *test_of(Context *context, const Value *load, int axis) {
    return value_guard(context, padded_bounds(context, load, axis), never(context),
                       value_constant(context, TYPE_I32, 1));
}

static Check *check_for(Checker *checker, const Value *load, int axis) {
    Context *context = checker->program->context;
    VarList vars = {0};
    index_collect_vars(context, load->indices.items[axis], &vars);
    sort_vars(vars);
    Integers words = {0};
    PUSH(context, words, checker->can_share ? load->tensor->id : load->id);
    PUSH(context, words, axis);
    PUSH(context, words, load_padding(load, axis));
    EACH (var, vars)
        PUSH(context, words, (*var)->id);
    const void *key = intern_bytes(context, words.items, (size_t)words.count * sizeof(int64_t));
    if (!map_get(&checker->by_key, key)) {
        Check *check = NEW(context, Check);
        *check = (Check){.load = load, .axis = axis};
        map_put(context, &checker->by_key, key, check);
        PUSH(context, checker->all, check);
    }
    return map_get(&checker->by_key, key);
}

static void plan_checks(Checker *checker, const Value *load) {
    Context *context = checker->program->context;
    Check **checks = NEW_ARRAY(context, Check *, load->indices.count);
    map_put(context, &checker->checks, load, (const void *)checks);
    for (int axis = 0; axis < load->indices.count; axis++)
        if ((load->indices.items[axis]->has_data || map_get(&checker->uncertain, load)) &&
            padded_bounds(context, load, axis).count > 0) {
            checks[axis] = check_for(checker, load, axis);
            PUSH(context, checks[axis]->tests, test_of(context, load, axis));
        }
}

// What a node becomes is positive where computing the node makes a stray read of the current check.
static const Value *find_stray(Mutator *mutator, const Value *node) {
    Context *context = mutator->context;
    const Checker *checker = mutator->state;
    const Value *result = never(context);
    if (var_points(node->vars) == 0)
        return result;

    GuardedOperands operands = guarded_operands(context, node);
    EACH (operand, operands)
        if (operand->is_data || node->op != OP_GUARD)
            result = either(
                context, result,
                choose(context, operand->holding, mutate(mutator, operand->value), never(context)));
    if (node->op == OP_GUARD) {
        const Value *chosen = mutate(mutator, node->args[0]);
        return either(context, result,
                      choose(context, node->indices, chosen, mutate(mutator, node->args[1])));
    }
    const Check *check = checker->current, *const *own = map_get(&checker->checks, node);
    if (node->tensor == check->load->tensor && own[check->axis] == check)
        return either(context, result, test_of(context, node, check->axis));
    // A condition round it may hold the reduction itself, so the check needs variables of its own.
    Substitution renaming = {.context = context};
    EACH (var, node->vars)
        rebind_range(&renaming, *var, 0, (*var)->extent);
    return node->vars.count > 0 ? substitute_value(&renaming, result) : result;
}

// Whether `strays` can only grow as the variable moves in this direction, 1 or -1. It does if the
// variable merely widens the guards round the reads, as the output's does in a running sum.
static bool grows_with(Context *context, const Value *strays, const Var *var, int direction) {
    EACH_NODE (node, context, strays)
        EACH (index, node->indices)
            if (index_uses(*index, var) &&
                (node->op != OP_GUARD || node->args[1] != never(context) ||
                 !index_is_linear_in(*index, var) ||
                 direction * index_coefficient(*index, var) < 0))
                return false;
    return true;
}

// With each such variable at the end of its range.
static const Value *at_widest(Context *context, const Value *strays) {
    Substitution ends = {.context = context, .is_unchecked = true};
    VarList vars = value_free_vars(context, strays);
    EACH (var, vars)
        if (grows_with(context, strays, *var, 1))
            bind(&ends, *var, index_constant(context, (*var)->extent - 1));
        else if (grows_with(context, strays, *var, -1))
            bind(&ends, *var, index_constant(context, 0));
    return ends.indices.count > 0 ? substitute_value(&ends, strays) : strays;
}

static const Value *anywhere(Context *context, const Value *value) {
    VarList vars = value_free_vars(context, value);
    sort_vars(vars);
    return value_reduce(context, OP_MAX, vars, value);
}

// As a balanced tree, since there may be more than an expression has levels.
static const Value *any_of(Context *context, const Value *const *tests, int count) {
    if (count == 1)
        return tests[0];
    const Value *first = any_of(context, tests, count / 2);
    return either(context, first, any_of(context, tests + (count / 2), count - (count / 2)));
}

static void add_check(Checker *checker, Check *check) {
    Program *program = checker->program;
    Context *context = program->context;
    const Tensor *reader = checker->stage->tensor, *tensor = check->load->tensor;
    checker->current = check;
    Mutator finder = {context, find_stray, checker, &(Map){0}};
    const Value *strays = at_widest(context, mutate(&finder, checker->stage->value));
    // Where the guards bring in more variables, a quick look without them usually settles it.
    if (value_free_vars(context, strays).count >
        value_free_vars(context, check->tests.items[0]).count) {
        const Value *unguarded = any_of(context, check->tests.items, check->tests.count);
        const Value *found = program_store_part(program, reader, anywhere(context, unguarded));
        const Index *may_stray =
            condition_at_least(context, index_of_data(context, found, (Interval){0, 1}), 1);
        strays = choose(context, LIST_OF(IndexList, &may_stray, 1), strays, never(context));
    }

    Stage *stage = stage_of_part(program, reader, (VarList){0}, anywhere(context, strays));
    Stage simplified = *stage;
    simplify_stage(program, &simplified);
    check->is_needed = simplified.value->range.max > 0;
    if (!check->is_needed)
        return;
    int64_t padding = load_padding(check->load, check->axis);
    stage->tensor->label = format(context, "%s (check of %s)", tensor_title(reader), tensor->name);
    stage->tensor->failure = format(
        context,
        "%s reads %s out of range: the data takes it outside axis %d, of extent %" PRId64 "%s",
        tensor_title(reader), tensor->name, check->axis, tensor->shape[check->axis],
        padding > 0 ? format(context, " and padding %" PRId64, padding) : "");
    program_add_stage(program, stage);
}

// Adds to `ranges`, for each data atom of the index, the values outside which the index is at one
// end of `wanted` or beyond it.
static void note_needed_ranges(Context *context, const Index *index, Interval wanted, Map *ranges) {
    EACH (term, index->terms) {
        if (!term->atom->value)
            continue;
        int64_t size = abs64(term->coefficient);
        Interval rest =
            index_add_scaled(context, index, index_atom(context, term->atom), -term->coefficient)
                ->range;
        Interval needed = {floor_div(wanted.min - rest.max, size),
                           ceil_div(wanted.max - rest.min, size)};
        needed = interval_scale(needed, term->coefficient / size);
        const Interval *earlier = map_get(ranges, term->atom);
        needed = earlier ? interval_hull(*earlier, needed) : needed;
        map_put(context, ranges, term->atom, duplicate(context, &needed, 1, sizeof needed));
    }
}

// Only the data at the top of an index was noted, so any further in stays as it is.
static const Index *to_needed_range(Context *context, const Atom *atom, void *ranges) {
    const Interval *needed = map_get(ranges, atom);
    return needed ? index_of_data(context, atom->value, interval_clamp(atom->range, *needed))
                  : index_atom(context, atom);
}

// Clamps the data in conditions as far as leaves them the same.
static IndexList confine_conditions(Context *context, IndexList conditions) {
    Map ranges = {0};
    IndexList confined = {0};
    EACH (condition, conditions)
        note_needed_ranges(context, *condition, (Interval){-1, 0}, &ranges);
    EACH (condition, conditions)
        PUSH(context, confined, replace_atoms(context, *condition, to_needed_range, &ranges));
    return confined;
}

// A subscript that is only data is clamped. Any other stays affine, and is padded as it needs.
static const Value *confine_load(Context *context, const Value *load, const Check *const *checks) {
    IndexList subscripts = {0};
    int64_t padding[MAX_RANK];
    for (int axis = 0; axis < load->indices.count; axis++) {
        const Index *subscript = load->indices.items[axis];
        int64_t extent = load->tensor->shape[axis];
        padding[axis] = load_padding(load, axis);
        bool is_clamped = padding[axis] == 0 && extent > 0 && subscript->terms.count == 1 &&
                          abs64(subscript->terms.items[0].coefficient) == 1;
        Map ranges = {0};
        note_needed_ranges(context, subscript,
                           is_clamped ? (Interval){0, extent - 1} : (Interval){-1, extent},
                           &ranges);
        subscript = replace_atoms(context, subscript, to_needed_range, &ranges);
        if ((subscript->has_data || (checks && checks[axis] && checks[axis]->is_needed)) &&
            !interval_contains((Interval){0, extent - 1}, subscript->range))
            padding[axis] = interval_magnitude(subscript->range) + 1;
        PUSH(context, subscripts, subscript);
    }
    return value_padded_load(context, load->tensor, subscripts, padding);
}

static const Value *confine(Mutator *mutator, const Value *node) {
    const Checker *checker = mutator->state;
    Value fields = *mutate_operands(mutator, *node);
    if (node->op == OP_LOAD)
        return confine_load(mutator->context, &fields, map_get(&checker->checks, node));
    if (node->op == OP_GUARD)
        fields.indices = confine_conditions(mutator->context, fields.indices);
    return value_make(mutator->context, fields);
}

// The nodes that are computed or not as data has it.
static Map find_uncertain(Context *context, const Value *value) {
    Map uncertain = {0};
    ValueList nodes = value_nodes(context, value);
    for (int at = nodes.count - 1; at >= 0; at--) {
        GuardedOperands operands = guarded_operands(context, nodes.items[at]);
        EACH (operand, operands)
            if (map_get(&uncertain, nodes.items[at]) || any_has_data(operand->holding) ||
                any_has_data(operand->failing))
                map_add(context, &uncertain, operand->value);
    }
    return uncertain;
}

static void check_stage(Program *program, Stage *stage) {
    Context *context = program->context;
    Checker checker = {.program = program,
                       .stage = stage,
                       .uncertain = find_uncertain(context, stage->value),
                       .can_share = count_reductions(context, stage->value) <= 1};
    EACH_NODE (node, context, stage->value)
        if (node->op == OP_LOAD && stage->tensor->size > 0)
            plan_checks(&checker, node);
    int first_check = program->stages.count;
    EACH (check, checker.all)
        add_check(&checker, *check);
    Mutator confiner = {context, confine, &checker, &(Map){0}};
    for (int i = first_check; i < program->stages.count; i++)
        program->stages.items[i]->value = mutate(&confiner, program->stages.items[i]->value);
    stage->value = mutate(&confiner, stage->value);
}

void check_data(Program *program) {
    StageList stages = program_take_stages(program);
    EACH (stage, stages) {
        if (any_has_data(stage_indices(program->context, *stage, false)))
            check_stage(program, *stage);
        program_add_stage(program, *stage);
    }
    program_prune(program);
}
