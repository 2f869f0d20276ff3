// In sum(k) exp(A[i, k]) * B[k, j], each exp would be computed again for every j. A part of a
// formula that has far fewer values than evaluations is stored in a table first.
#include <math.h>

#include "passes/algebra/table.h"
#include "passes/analysis.h"
#include "passes/estimates.h"
#include "passes/placement/compressed.h"
#include "passes/recurrence/recurrence.h"
#include "passes/rewrites.h"
#include "passes/schedule/cost.h"
#include "passes/schedule/scheduler.h"
#include "passes/substitute.h"

// Costs are in vector instructions for each element.
enum {
    GATHER_COST = 16,    // of a load whose last subscript has a quotient, a remainder or a product
    DIVISION_COST = 2,   // of any other such subscript
    UNROLLED_VALUES = 8, // of an index that a tile is likely to have as constants
};

// Works on the inside of a stage's reduction, or on the rest of its formula.
typedef struct {
    Program *program;
    const PassOptions *options;
    const Nest *setting; // for the cost model
    const Tensor *owner;
    // A table that reads this recurrence joins it. It is computed again for each of `steps` that it
    // has no axis for.
    const Recurrence *recurrence;
    VarList steps;
    double evaluations; // of the formula
    double room;        // the elements that a table may have
    Map axes;           // of each value, or NO_TABLE
} Tabulator;

static const TableAxisList NO_TABLE;

static bool joins_recurrence(const Tabulator *tabulator, const Value *value) {
    return tabulator->recurrence &&
           reads_member(tabulator->program->context, value, tabulator->recurrence);
}

static VarList steps_kept(const Tabulator *tabulator, const Value *value) {
    return joins_recurrence(tabulator, value) ? tabulator->steps : (VarList){0};
}

// The axes of the value's table, if it would be small enough. Operands are asked first, since a
// table is at least as large as theirs.
static const TableAxisList *table_axes(Tabulator *tabulator, const Value *value) {
    Context *context = tabulator->program->context;
    const TableAxisList *known = map_get(&tabulator->axes, value);
    for (int i = 0; !known && i < op_info(value->op)->arity && value->op != OP_REDUCE; i++)
        if (table_axes(tabulator, value->args[i]) == &NO_TABLE)
            known = &NO_TABLE;
    if (!known) {
        TableAxisList axes = find_table_axes(context, value, value_free_vars(context, value),
                                             steps_kept(tabulator, value));
        bool is_small = table_size(axes) <= fmin(tabulator->room, tabulator->evaluations / 2);
        known = is_small ? duplicate(context, &axes, 1, sizeof axes) : &NO_TABLE;
    }
    map_put(context, &tabulator->axes, value, known);
    return known;
}

static int addressing_cost(Context *context, const Value *load) {
    VarList vars = value_free_vars(context, load);
    const Index *position = element_position(context, load->tensor, load->indices);
    int cost = 0;
    EACH (var, vars)
        if (is_nonaffine_in(position, *var))
            cost += is_nonaffine_in(load->indices.items[load->indices.count - 1], *var)
                        ? GATHER_COST
                        : DIVISION_COST;
    return cost;
}

static double evaluation_cost(Context *context, const Value *value) {
    double cost = value_cost(context, value);
    EACH_NODE (node, context, value) {
        if (node->op == OP_LOAD)
            cost += addressing_cost(context, node);
        if (node->op == OP_REDUCE)
            cost += var_points(node->vars) * (value_cost(context, node->args[0]) + 1);
    }
    return cost;
}

// A guard stays where it is, so that it can still skip work.
static bool is_worth_a_table(Tabulator *tabulator, const Value *value) {
    if (value->op == OP_GUARD || table_axes(tabulator, value) == &NO_TABLE)
        return false;
    double size = table_size(*table_axes(tabulator, value));
    if (is_decompression(tabulator->program->context, value, size) ||
        (value->op == OP_INDEX && size <= UNROLLED_VALUES))
        return false;
    VarList steps = steps_kept(tabulator, value);
    EACH (step, steps)
        if (!CONTAINS(value_free_vars(tabulator->program->context, value), *step))
            size *= (double)(*step)->extent;
    double saving =
        evaluation_cost(tabulator->program->context, value) * (tabulator->evaluations - size);
    if (tabulator->options->testing.rewrites_eagerly)
        return saving > 0;
    // A table is written and read, by one more step.
    const Nest *setting = tabulator->setting;
    return roofline_cycles(setting, saving, 0, 0) >
           roofline_cycles(setting, 0, 3 * size, 2 * size) + setting->costs->wake / 2;
}

static void tabulate_stage(Tabulator tabulator, Stage *stage);

// Returns the load that stands for the value.
static const Value *make_table(Tabulator *tabulator, const Value *value) {
    Program *program = tabulator->program;
    Context *context = program->context;
    Table table = table_new(program, tabulator->owner, value, *table_axes(tabulator, value));
    VarList steps = steps_kept(tabulator, value);
    Tabulator nested = *tabulator;
    nested.recurrence = joins_recurrence(tabulator, value) ? tabulator->recurrence : NULL;
    nested.steps = (VarList){0};
    for (int axis = 0; axis < table.stage->vars.count; axis++)
        if (index_uses_any(table.load->indices.items[axis], steps))
            PUSH(context, nested.steps, table.stage->vars.items[axis]);
    guard_loads(context, table.stage); // the guards round the value do not come with it
    table.stage->tensor->is_constant = reads_only_constants(context, table.stage->value);
    simplify_stage(program, table.stage);
    if (!nested.recurrence)
        reshape_stage(program, table.stage);
    tabulate_stage(nested, table.stage);
    return table.load;
}

// Each side of a choice is computed at only a share of the points.
static void tabulate_arms(Mutator *mutator, const Value *choice) {
    Tabulator *tabulator = mutator->state;
    double evaluations = tabulator->evaluations,
           share = conditions_share(mutator->context, choice->indices);
    for (int i = 0; i < 2; i++) {
        tabulator->evaluations = evaluations * (i == 0 ? share : 1 - share);
        mutate(mutator, choice->args[i]);
    }
    tabulator->evaluations = evaluations;
}

// Replaces the largest parts that are worth it.
static const Value *tabulate(Mutator *mutator, const Value *node) {
    Context *context = mutator->context;
    Tabulator *tabulator = mutator->state;
    if (is_worth_a_table(tabulator, node))
        return make_table(tabulator, node);
    if (is_choice(node))
        tabulate_arms(mutator, node);
    if (node->op != OP_REDUCE)
        return mutate_operands(mutator, *node);

    Tabulator inside = *tabulator;
    IndexList live = live_terms(context, node);
    inside.evaluations *= var_points(node->vars) * conditions_share(context, live);
    inside.axes = (Map){0};
    return mutate_operands(&(Mutator){context, tabulate, &inside, &(Map){0}}, *node);
}

// Adds the stage to the program, after its tables.
static void tabulate_stage(Tabulator tabulator, Stage *stage) {
    Program *program = tabulator.program;
    tabulator.owner = stage->tensor;
    tabulator.evaluations =
        var_points(stage->vars) * conditions_share(program->context, stage->domain);
    tabulator.room = table_room(program->context, stage);
    tabulator.axes = (Map){0};
    const Value *before = stage->value;
    stage->value = mutate(&(Mutator){program->context, tabulate, &tabulator, &(Map){0}}, before);
    if (stage->value != before && !tabulator.recurrence)
        reshape_stage(program, stage);
    program_add_stage(program, stage);
}

void tabulate_repeats(Program *program, const PassOptions *options) {
    Scheduler scheduler = scheduler_for(program, options);
    Tabulator tabulator = {.program = program, .options = options, .setting = &scheduler.setting};
    StageList stages = program_take_stages(program);
    EACH (stage, stages) {
        tabulator.recurrence = (*stage)->tensor->recurrence;
        tabulator.steps = level_vars(program->context, *stage);
        tabulate_stage(tabulator, *stage);
    }
}
