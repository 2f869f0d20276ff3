// Stages are visited last to first, and the nodes of each from the root down. What a node receives
// is a guarded sum, over the variables round it and under the conditions on the way to it. So the
// slopes are all inside the guards, and what those leave out adds nothing.
#include "ir/print/spelling.h"
#include "passes/analysis.h"
#include "passes/estimates.h"
#include "passes/gradient/formulas.h"
#include "passes/gradient/phases.h"
#include "passes/gradient/sums.h"

enum {
    MAX_REPEATED_COST = 2, // of an adjoint that several loads get a copy of
    MAX_ADJOINT_DEPTH = 64,
    MAX_SUPPORT_TERMS = 2, // whose conditions on indices travel on as a disjunction
    // In one stage of an adjoint:
    MAX_ADJOINT_TERMS = 256,
    MAX_ADJOINT_VARS = MAX_VARS * 3 / 4, // a reduction that is shared may be printed twice
};

// What has been found of a tensor's adjoint.
typedef struct {
    VarList axes;
    GuardedSums terms; // over those, last to first
    int summed_vars;   // of all the reductions in them
    Tensor *declared;  // in a recurrence, where it is read before it has all its terms
} Adjoint;

typedef struct {
    Context *context;
    Program *program;
    Map *names;
    Map active, adjoints;
    Map unnamed; // the stages that hold parts of adjoints
    // Of the stage that is being visited:
    const Stage *stage;
    Map received;    // from a node to its GuardedSums
    Map stored_as;   // from a node to a load that is equal to it
    Map single_load; // from a node to its one active load, or to itself if it has several
} Sweep;

// An input's axis is named after the longest variable that subscripts it.
static const char *axis_name(Context *context, const Value *load, int axis) {
    const Index *subscript = load->indices.items[axis];
    VarList vars = {0};
    if (!subscript->has_data)
        index_collect_vars(context, subscript, &vars);
    const Var *longest = NULL;
    EACH (var, vars)
        longest = !longest || (*var)->extent > longest->extent ? *var : longest;
    char initial = (char)(load->tensor->name[0] | ('a' - 'A'));
    return longest                            ? longest->name
           : initial >= 'a' && initial <= 'z' ? format(context, "%c", initial)
                                              : "i";
}

// `load` may be NULL.
static Adjoint *adjoint_of(Sweep *self, const Tensor *tensor, const Value *load) {
    Context *context = self->context;
    Adjoint *adjoint = map_get(&self->adjoints, tensor);
    if (adjoint)
        return adjoint;
    map_put(context, &self->adjoints, tensor, adjoint = NEW(context, Adjoint));
    for (int axis = 0; axis < tensor->rank; axis++)
        PUSH(context, adjoint->axes,
             var_new(context, load ? axis_name(context, load, axis) : format(context, "i%d", axis),
                     tensor->shape[axis], 0));
    return adjoint;
}

static const char *adjoint_name(Sweep *self, const Tensor *tensor) {
    return claim_name(self->context, self->names, format(self->context, "d%s", tensor->name));
}

static const Value *define(Sweep *self, const char *name, VarList vars, const Value *value) {
    Tensor *tensor = program_define(self->program, name, vars, value);
    return value_load(self->context, tensor, index_each_var(self->context, vars));
}

// It is named at the end, so that the adjoints of whole stages have the first choice.
static const Value *define_unnamed(Sweep *self, const Tensor *owner, VarList vars,
                                   const Value *value) {
    const Value *load = define(self, format(self->context, "d%s", owner->name), vars, value);
    map_add(self->context, &self->unnamed, load->tensor);
    return load;
}

// Gives the adjoint a stage of its own, unless that would be larger than what the stage has.
static void store_adjoint(Sweep *self, GuardedSum *sum) {
    Context *context = self->context;
    const Tensor *owner = self->stage->tensor;
    bool is_negated = sum->value->op == OP_NEG;
    const Value *value =
        guarded(context, sum->conditions, is_negated ? sum->value->args[0] : sum->value);
    VarList vars = vars_among(context, sum->vars, value_free_vars(context, value));
    double room = (double)max64(owner->size, largest_read(context, self->stage->value));
    // A sum over the steps of a recurrence could not be a member of it.
    if (scaled_load(sum->value) || vars.count > MAX_RANK || var_points(vars) > room ||
        (owner->recurrence && vars_except(context, self->stage->vars, vars).count > 0))
        return;
    const Value *load = define_unnamed(self, owner, vars, value);
    sum->value = is_negated ? negated(context, load) : load;
}

static void send(Sweep *self, const Value *node, GuardedSum sum) {
    if (!node || !sum.value || !map_get(&self->active, node))
        return;
    if (!map_get(&self->received, node))
        map_put(self->context, &self->received, node, NEW(self->context, GuardedSums));
    PUSH(self->context, *(GuardedSums *)map_get(&self->received, node), sum);
}

static GuardedSums in_written_order(Context *context, const Adjoint *adjoint, bool is_padded) {
    GuardedSums terms = {0};
    for (int i = adjoint->terms.count - 1; i >= 0; i--)
        PUSH(context, terms,
             is_padded ? with_padding(context, adjoint->terms.items[i]) : adjoint->terms.items[i]);
    return terms;
}

static const Value *total_of(Context *context, const Adjoint *adjoint, ElementType type) {
    if (adjoint->terms.count == 0)
        return value_constant(context, type, 0);
    GuardedSum total = add_sums(context, in_written_order(context, adjoint, true)).sum;
    return guarded(context, total.conditions, total.value);
}

// A tensor may have any number of readers, but a stage has limits. So the terms that have come may
// be added up in a stage of their own, which is then one term.
static void add_term(Sweep *self, const Tensor *tensor, Adjoint *adjoint, GuardedSum term) {
    Context *context = self->context;
    int summed_vars = 0;
    EACH_NODE (node, context, guarded(context, term.conditions, term.value))
        summed_vars += node->vars.count;
    bool is_crowded = adjoint->summed_vars > 0 &&
                      tensor->rank + adjoint->summed_vars + summed_vars > MAX_ADJOINT_VARS;
    if (is_crowded || adjoint->terms.count == MAX_ADJOINT_TERMS) {
        const Value *so_far =
            define_unnamed(self, tensor, adjoint->axes, total_of(context, adjoint, tensor->type));
        adjoint->terms.count = adjoint->summed_vars = 0;
        PUSH(context, adjoint->terms, {.value = so_far});
    }
    adjoint->summed_vars += summed_vars;
    PUSH(context, adjoint->terms, term);
}

static void send_to_tensor(Sweep *self, const Value *load, GuardedSum sum) {
    Adjoint *adjoint = adjoint_of(self, load->tensor, load);
    GuardedSums terms = solve_sum(self->context, sum, load->indices, adjoint->axes);
    for (int i = terms.count - 1; i >= 0; i--) {
        close_sum(self->context, &terms.items[i]);
        add_term(self, load->tensor, adjoint, terms.items[i]);
    }
}

// Sums over `idle` now. False if that would lose track of where there are terms.
static bool sum_early(Context *context, GuardedSum *sum, VarList idle) {
    GuardedSums solved = solve_sum(context, (GuardedSum){idle, sum->conditions, sum->value},
                                   (IndexList){0}, (VarList){0});
    if (solved.count != 1 || !close_sum(context, &solved.items[0]))
        return false;
    solved.items[0].vars = vars_except(context, sum->vars, idle);
    *sum = solved.items[0];
    return true;
}

// Sums over the variables that the node does not have, so that its slope is applied once.
static void sum_to_node(Context *context, GuardedSum *sum, const Value *node) {
    VarList idle = vars_except(context, sum->vars, value_free_vars(context, node));
    if (idle.count == 0 || sum_early(context, sum, idle))
        return;
    VarList tested = {0};
    EACH (condition, sum->conditions)
        index_collect_vars(context, *condition, &tested);
    idle = vars_except(context, idle, tested);
    if (idle.count > 0)
        sum_early(context, sum, idle);
}

static int count_active_operands(const Sweep *self, const Value *node) {
    int count = 0;
    for (int i = node->op == OP_SELECT; i < op_info(node->op)->arity; i++)
        count += map_get(&self->active, node->args[i]) != NULL;
    return count;
}

// Whether it hands on what it receives to one operand, with at most a factor.
static bool is_linear(const Sweep *self, const Value *node) {
    if (node->op == OP_LOAD || node->op == OP_GUARD || node->op == OP_SELECT ||
        node->op == OP_REDUCE || node->op == OP_NEG || node->op == OP_CAST)
        return true;
    return count_active_operands(self, node) == 1 &&
           (node->op == OP_ADD || node->op == OP_SUB || node->op == OP_MUL ||
            (node->op == OP_DIV && map_get(&self->active, node->args[0])));
}

static bool can_add(Context *context, const Value *node, const GuardedSum *a, const GuardedSum *b) {
    return a->vars.count == b->vars.count && vars_except(context, a->vars, b->vars).count == 0 &&
           (node->op != OP_LOAD || SAME_ITEMS(a->conditions, b->conditions));
}

// What a node has received, as few sums.
static GuardedSums gather(Sweep *self, const Value *node, GuardedSums received) {
    Context *context = self->context;
    LIST(GuardedSums) groups = {0};
    for (int i = received.count - 1; i >= 0; i--) {
        GuardedSum sum = received.items[i];
        if (!is_linear(self, node) || (received.count > 1 && node->op != OP_LOAD))
            sum_to_node(context, &sum, node);
        int at = 0;
        while (at < groups.count && !can_add(context, node, groups.items[at].items, &sum))
            at++;
        if (at == groups.count)
            PUSH(context, groups, {0});
        PUSH(context, groups.items[at], sum);
    }
    GuardedSums sums = {0};
    EACH (group, groups) {
        Total total = add_sums(context, *group);
        PUSH(context, sums, {total.sum.vars, total.support, total.sum.value});
    }
    return sums;
}

// A load of the stage, if that is the node's value wherever the sum has a term; else the node.
static const Value *result_of(const Sweep *self, const Value *node, const GuardedSum *sum) {
    const Value *load = map_get(&self->stored_as, node);
    return load && vars_except(self->context, self->stage->vars, sum->vars).count == 0 ? load
                                                                                       : node;
}

// Adds a stage that folds other values over the same terms, wherever the sum needs it.
static const Value *reduce_alike(Sweep *self, const char *role, Op reducer, GuardedSum terms,
                                 const GuardedSum *sum) {
    Context *context = self->context;
    const Value *term = value_guard(context, terms.conditions, terms.value,
                                    reducer_identity(context, reducer, terms.value->type));
    const Value *value =
        guarded(context, sum->conditions, value_reduce(context, reducer, terms.vars, term));
    const char *name = format(context, "%s_%s", self->stage->tensor->name, role);
    return define(self, claim_name(context, self->names, name),
                  vars_among(context, sum->vars, value_free_vars(context, value)), value);
}

// The product of the other factors. At a zero the quotient is of no use, and the form is chosen so
// that its own slopes are right too.
static const Value *other_factors(Sweep *self, const Value *product, const GuardedSum *sum) {
    Context *context = self->context;
    GuardedSum terms = terms_of(context, product);
    const Value *x = terms.value, *zero = number_like(context, x, 0);
    const Value *one = number_like(context, x, 1), *two = number_like(context, x, 2);
    terms.value = if_compares(context, x, OP_EQUAL, zero, one, NULL);
    const Value *count = reduce_alike(self, "zeros", OP_ADD, terms, sum);
    terms.value = if_compares(context, x, OP_EQUAL, zero, x, NULL);
    const Value *zeros = reduce_alike(self, "sum_of_zeros", OP_ADD, terms, sum);
    terms.value = if_compares(context, x, OP_EQUAL, zero, one, x);
    const Value *rest = reduce_alike(self, "without_zeros", OP_MUL, terms, sum);
    const Value *with_other_zero = times(context, rest, minus(context, zeros, x));
    const Value *at_zero =
        if_compares(context, count, OP_EQUAL, one, rest,
                    if_compares(context, count, OP_EQUAL, two, with_other_zero, NULL));
    return if_compares(context, x, OP_EQUAL, zero, at_zero,
                       over(context, result_of(self, product, sum), x));
}

// The terms that equal the extreme share its adjoint.
static const Value *share_among_ties(Sweep *self, const Value *reduction, GuardedSum sum) {
    Context *context = self->context;
    GuardedSum terms = terms_of(context, reduction);
    const Value *x = terms.value, *extreme = result_of(self, reduction, &sum);
    terms.value = if_compares(context, x, OP_EQUAL, extreme, number_like(context, x, 1), NULL);
    sum.value = over(context, sum.value, reduce_alike(self, "ties", OP_ADD, terms, &sum));
    store_adjoint(self, &sum);
    return if_compares(context, x, OP_EQUAL, extreme, sum.value, NULL);
}

static void pass_through_reduction(Sweep *self, const Value *node, GuardedSum sum) {
    Context *context = self->context;
    if (var_points(node->vars) == 0)
        return;
    if (node->reducer == OP_ADD)
        store_adjoint(self, &sum);
    else if (node->reducer == OP_MUL)
        sum.value = times(context, sum.value, other_factors(self, node, &sum));
    else
        sum.value = share_among_ties(self, node, sum);
    sum.vars.capacity = 0; // so that pushing copies them
    PUSH_ALL(context, sum.vars, node->vars);
    send(self, node->args[0], sum);
}

static void pass_through_choice(Sweep *self, IndexList conditions, const Value *const *sides,
                                GuardedSum sum) {
    Context *context = self->context;
    send(self, sides[1],
         (GuardedSum){sum.vars, otherwise(context, sum.conditions, conditions), sum.value});
    send(self, sides[0],
         (GuardedSum){sum.vars, conditions_join(context, sum.conditions, conditions), sum.value});
}

static bool has_several_loads(const Sweep *self, const Value *node) {
    const Value *load = map_get(&self->single_load, node);
    return load && load->op != OP_LOAD;
}

static void pass_through(Sweep *self, const Value *node, GuardedSum sum) {
    Context *context = self->context;
    bool is_repeated =
        count_active_operands(self, node) > 1 && has_several_loads(self, node) &&
        (value_cost(context, sum.value) > MAX_REPEATED_COST || find_reduction(context, sum.value));
    if (is_repeated || sum.value->depth > MAX_ADJOINT_DEPTH)
        store_adjoint(self, &sum);
    if (node->op == OP_LOAD) {
        send_to_tensor(self, node, sum);
    } else if (node->op == OP_REDUCE) {
        pass_through_reduction(self, node, sum);
    } else if (node->op == OP_GUARD) {
        pass_through_choice(self, node->indices, node->args, sum);
    } else if (node->op == OP_SELECT) {
        const Index *test = condition_nonzero(context, node->args[0]);
        pass_through_choice(self, LIST_OF(IndexList, &test, 1), node->args + 1, sum);
    } else {
        Flows flows = chain_rule(context, node, result_of(self, node, &sum), sum.value);
        for (int i = 1; i >= 0; i--)
            send(self, flows.to[i].operand,
                 (GuardedSum){sum.vars, sum.conditions, flows.to[i].adjoint});
    }
}

static void begin_stage(Sweep *self, const Stage *stage) {
    Context *context = self->context;
    self->stage = stage;
    self->received = self->stored_as = self->single_load = (Map){0};
    EACH_NODE (node, context, stage->value) {
        const Value *load = node->op == OP_LOAD ? node : NULL;
        for (int i = 0; i < op_info(node->op)->arity; i++) {
            const Value *inner = map_get(&self->single_load, node->args[i]);
            load = !inner ? load : !load || load == inner ? inner : node;
        }
        if (load && map_get(&self->active, node))
            map_put(context, &self->single_load, node, load);
    }
    const Value *value = stage->value;
    while (value->op == OP_GUARD && !is_choice(value))
        value = value->args[0];
    if (stage->tensor->type == value->type)
        map_put(context, &self->stored_as, value, value_load(context, stage->tensor, stage->store));
}

static void visit_stage(Sweep *self, const Stage *stage, GuardedSum adjoint) {
    begin_stage(self, stage);
    send(self, stage->value, adjoint);
    ValueList nodes = value_nodes(self->context, stage->value);
    for (int at = nodes.count - 1; at >= 0; at--) {
        const GuardedSums *received = map_get(&self->received, nodes.items[at]);
        GuardedSums sums = received ? gather(self, nodes.items[at], *received) : (GuardedSums){0};
        EACH (sum, sums)
            pass_through(self, nodes.items[at], *sum);
    }
}

static bool compares_computed_floats(Context *context, const Index *condition) {
    EACH_NODE (node, context, value_index(context, TYPE_I64, condition))
        if (node->tensor && is_float(node->type) && !node->tensor->is_input)
            return true;
    return false;
}

// Where any of a stage is used, so that a guard also leaves out the stages before it. A test of
// what those computed, as in C if C > 0, leaves nothing out, and would slow the terms of a sum.
static IndexList support_of(Context *context, const Stage *stage, const Adjoint *adjoint) {
    Total total = add_sums(context, in_written_order(context, adjoint, false));
    bool is_exact = adjoint->terms.count <= MAX_SUPPORT_TERMS;
    EACH (term, adjoint->terms)
        is_exact |= any_has_data(term->conditions);
    IndexList support =
        in_order_of_testing(context, is_exact ? total.support : total.sum.conditions);
    for (int i = 0; i < support.count && find_reduction(context, stage->value); i++)
        if (compares_computed_floats(context, support.items[i]))
            support.count = i;
    return support;
}

static GuardedSum finish_adjoint(Sweep *self, const Stage *stage, const Adjoint *adjoint) {
    Context *context = self->context;
    const Value *value = total_of(context, adjoint, stage->tensor->type);
    if (!scaled_load(value) || scaled_load(value)->padding ||
        (value->tensor && map_get(&self->unnamed, value->tensor)))
        value = define(self, adjoint_name(self, stage->tensor), stage->vars, value);
    return (GuardedSum){stage->vars, support_of(context, stage, adjoint), value};
}

// The adjoints of a recurrence are another, which runs the other way.
static void visit_recurrence(Sweep *self, StageList members) {
    Context *context = self->context;
    bool is_used = false;
    EACH (stage, members)
        is_used |= adjoint_of(self, (*stage)->tensor, NULL)->terms.count > 0;
    for (int i = members.count - 1; i >= 0 && is_used; i--) {
        const Stage *stage = members.items[i];
        const Tensor *tensor = stage->tensor;
        if (!map_get(&self->active, tensor))
            continue;
        Tensor *declared = tensor_new(context, adjoint_name(self, tensor),
                                      compute_type(tensor->type), tensor->shape, tensor->rank);
        adjoint_of(self, tensor, NULL)->declared = declared;
        visit_stage(self, stage,
                    (GuardedSum){stage->vars, {0}, value_load(context, declared, stage->store)});
    }
    for (int i = members.count - 1; i >= 0; i--) {
        const Adjoint *adjoint = adjoint_of(self, members.items[i]->tensor, NULL);
        if (adjoint->declared)
            program_define_declared(self->program, adjoint->declared, adjoint->axes,
                                    total_of(context, adjoint, adjoint->declared->type));
    }
}

static void visit_stages(Sweep *self, StageList stages) {
    for (int end = stages.count, start; end > 0; end = start) {
        const Stage *stage = stages.items[start = end - 1];
        const Recurrence *recurrence = stage->tensor->recurrence;
        while (recurrence && start > 0 && stages.items[start - 1]->tensor->recurrence == recurrence)
            start--;
        const Adjoint *adjoint = adjoint_of(self, stage->tensor, NULL);
        if (recurrence)
            visit_recurrence(self, LIST_OF(StageList, stages.items + start, end - start));
        else if (adjoint->terms.count > 0 && map_get(&self->active, stage->tensor))
            visit_stage(self, stage, finish_adjoint(self, stage, adjoint));
    }
}

TensorList add_adjoints(Program *program, const Differentiation *task) {
    Context *context = program->context;
    Sweep sweep = {.context = context,
                   .program = program,
                   .names = task->names,
                   .active = find_active(program, task->wrt)};
    StageList stages = {0};
    PUSH_ALL(context, stages, program->stages);
    EACH (stage, stages)
        map_put(context, &sweep.adjoints, (*stage)->tensor,
                duplicate(context, &(Adjoint){.axes = (*stage)->vars}, 1, sizeof(Adjoint)));
    for (int i = 0; i < task->seeds.count; i++) {
        Adjoint *adjoint = adjoint_of(&sweep, program->outputs.items[i], NULL);
        IndexList element = index_each_var(context, adjoint->axes);
        PUSH(context, adjoint->terms,
             {.value = value_load(context, task->seeds.items[i], element)});
    }
    visit_stages(&sweep, stages);

    TensorList gradients = {0};
    for (int i = 0; i < task->wrt.count; i++) {
        const Tensor *input = task->wrt.items[i];
        const Adjoint *adjoint = adjoint_of(&sweep, input, NULL);
        const Value *total =
            value_cast(context, input->type, total_of(context, adjoint, input->type));
        PUSH(context, gradients,
             program_define(program, task->gradient_names.items[i], adjoint->axes, total));
    }
    StageList adjoints = LIST_OF(StageList, program->stages.items + stages.count,
                                 program->stages.count - stages.count);
    merge_copies(program, adjoints, &sweep.unnamed, gradients);
    EACH (stage, adjoints)
        if (map_get(&sweep.unnamed, (*stage)->tensor))
            (*stage)->tensor->name = claim_name(context, task->names, (*stage)->tensor->name);
    return gradients;
}
