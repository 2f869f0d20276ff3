// Looks for a witness: values of a stage's variables at which a load is outside the padding, and a
// chain of reads that carries that element to an output.
//
// Boxes round the needed elements clear most suspects. For the others, a probe solves for one bad
// element, then for an element that reads it, and so on. Every link is a concrete solution, so a
// witness is not false. Probes try the lowest solutions, the highest, and then random ones.
#include <inttypes.h>

#include "passes/analysis.h"
#include "passes/normalize/bounds/sites.h"
#include "passes/normalize/bounds/solver.h"

enum {
    PROBES = 200,   // for each suspect
    PATH_TRIES = 4, // for each reader, since a shared load is reached under different guards
    MAX_STEPS = 64, // a recurrence that carries an element this far is taken to need it
    BASE_BUDGET = 200000,
    BUDGET_PER_SITE = 500,
    BUDGET_PER_SUSPECT = 5000,
};

static const Interval HOLDS = {0, INT64_MAX}, FAILS = {INT64_MIN, -1};

static void start_in(Solver *solver, const Definition *definition) {
    solver_start(solver, definition->stage->vars, definition->needed);
}

// Asks for the points at which the site may be evaluated. False if it never is.
static bool start_with_facts(Solver *solver, const Site *site) {
    if (!site->owner->needed || !site->is_evaluated)
        return false;
    start_in(solver, site->owner);
    EACH (fact, site->facts)
        solver_require(solver, *fact, HOLDS);
    return true;
}

// Asks for points at which the site is certainly evaluated, by one path from the root.
static void start_with_path(Solver *solver, const Site *site) {
    start_in(solver, site->owner);
    while (site->parents.count > 0) {
        Parent up = site->parents.items[solver_choose(solver, site->parents.count)];
        IndexList failing = up.operand->failing;
        EACH (condition, up.operand->holding)
            solver_require(solver, *condition, HOLDS);
        if (failing.count > 0)
            solver_require(solver, failing.items[solver_choose(solver, failing.count)], FAILS);
        site = up.site;
        solver->budget--;
    }
}

static void require_subscripts(Solver *solver, const Value *load, const Interval *box) {
    for (int axis = 0; axis < load->indices.count; axis++)
        solver_require(solver, load->indices.items[axis], box[axis]);
}

static void whole_box(const Tensor *tensor, Interval *box) {
    for (int axis = 0; axis < tensor->rank; axis++)
        box[axis] = (Interval){0, tensor->shape[axis] - 1};
}

static void add_needed(Context *context, Definition *definition, const Interval *box) {
    int rank = definition->stage->tensor->rank;
    if (!definition->needed)
        definition->needed = duplicate(context, box, (size_t)rank, sizeof *box);
    for (int axis = 0; axis < rank; axis++)
        definition->needed[axis] = interval_hull(definition->needed[axis], box[axis]);
}

static void add_reader(Solver *solver, Site *site) {
    if (!site->source || !start_with_facts(solver, site))
        return;
    const Value *load = site->value;
    Interval box[MAX_RANK] = {0};
    whole_box(load->tensor, box);
    require_subscripts(solver, load, box);
    if (!solver_narrow(solver))
        return;
    for (int axis = 0; axis < load->indices.count; axis++) {
        box[axis] = interval_intersect(box[axis], solver_range(solver, load->indices.items[axis]));
        if (interval_is_empty(box[axis]))
            return;
    }
    add_needed(solver->context, site->source, box);
    PUSH(solver->context, site->source->readers, site);
}

static void find_needed(Solver *solver, DefinitionList definitions) {
    for (int i = definitions.count - 1; i >= 0; i--) {
        Definition *definition = &definitions.items[i];
        const Tensor *tensor = definition->stage->tensor;
        if ((tensor->is_output || tensor->recurrence) && tensor->size > 0) {
            Interval box[MAX_RANK] = {0};
            whole_box(tensor, box);
            add_needed(solver->context, definition, box);
        }
        solver->budget += (int64_t)BUDGET_PER_SITE * definition->sites.count;
        EACH (site, definition->sites)
            add_reader(solver, *site);
    }
}

// The solver's box is one element of `definition`. Moves it to an element that reads that one.
static const Definition *step_to_reader(Solver *solver, const Definition *definition) {
    Interval element[MAX_RANK] = {0};
    for (int axis = 0; axis < definition->stage->vars.count; axis++)
        element[axis] = solver->box.items[axis];

    SiteList readers = definition->readers;
    Preference preference = solver->preference;
    int64_t first = solver_choose(solver, readers.count);
    for (int i = 0; i < PATH_TRIES * readers.count && solver->budget > 0; i++) {
        const Site *reader = readers.items[(first + i) % readers.count];
        solver->preference = i < readers.count ? preference : PREFER_ANY;
        start_with_path(solver, reader);
        solver->preference = preference;
        require_subscripts(solver, reader->value, element);
        if (solver_solve(solver))
            return reader->owner;
    }
    return NULL;
}

static _Noreturn void refuse(Solver *solver, const Suspect *suspect) {
    Context *context = solver->context;
    const Site *site = suspect->site;
    const Tensor *tensor = site->value->tensor, *reader = site->owner->stage->tensor;
    int axis = suspect->axis;
    int64_t origin = site->source ? site->source->stage->vars.items[axis]->origin : 0;
    int64_t padding = load_padding(site->value, axis);

    Text text = {0};
    append(context, &text, "%s reads %s out of range: axis %d is read at %" PRId64,
           tensor_title(reader), tensor->name, axis,
           solver_range(solver, site->value->indices.items[axis]).min + origin);
    for (int i = 0; i < solver->vars.count; i++)
        append(context, &text, "%s%s = %" PRId64, i == 0 ? " when " : ", ",
               solver->vars.items[i]->name,
               solver->box.items[i].min + solver->vars.items[i]->origin);
    if (tensor->shape[axis] + 2 * padding == 0)
        append(context, &text, ", but it is empty");
    else
        append(context, &text, ", but it runs from %" PRId64 " to %" PRId64, origin - padding,
               origin + tensor->shape[axis] + padding - 1);
    if (padding > 0)
        append(context, &text, " with its padding of %" PRId64, padding);
    fail(context, FAULT_INPUT, reader->place ? reader->place : tensor->place, "%s", text.chars);
}

static void probe(Solver *solver, const Suspect *suspect) {
    start_with_path(solver, suspect->site);
    solver_require(solver, suspect->bound, FAILS);
    if (!solver_solve(solver))
        return;
    Solver witness = {.context = solver->context};
    solver_start(&witness, solver->vars, solver->box.items);

    const Definition *reached = suspect->site->owner;
    for (int steps = 0; reached && !reached->stage->tensor->is_output && steps < MAX_STEPS;) {
        steps += reached->stage->tensor->recurrence != NULL;
        reached = step_to_reader(solver, reached);
    }
    if (reached)
        refuse(&witness, suspect);
}

void refuse_stray_reads(Context *context, DefinitionList definitions, SuspectList suspects) {
    Solver solver = {.context = context, .budget = BASE_BUDGET};
    find_needed(&solver, definitions);

    SuspectList open = {0};
    EACH (suspect, suspects) {
        if (!start_with_facts(&solver, suspect->site))
            continue;
        solver_require(&solver, suspect->bound, FAILS);
        if (solver_narrow(&solver)) {
            PUSH(context, open, *suspect);
            solver.budget += BUDGET_PER_SUSPECT;
        }
    }
    for (int round = 0; round < PROBES; round++) {
        solver.preference = (Preference)min64(round, PREFER_ANY);
        EACH (suspect, open)
            if (solver.budget > 0)
                probe(&solver, suspect);
    }
}
