// Stages are visited last to first. Each that is still free becomes the root of the region that
// saves most, if any saves enough. A root has few candidates, so the time is linear in the stages.
#include <math.h>
#include <string.h>

#include "passes/analysis.h"
#include "passes/region/group.h"
#include "passes/schedule/cost.h"

#define LEAST_SAVING 0.03 // as a share of the members' time apart
#define MEMORY_WORTH 0.15 // likewise, of not storing a bulky tensor
#define TINY_SHARE 0.01   // likewise

enum { MAX_ROUNDS = 3, MAX_LOSING_MEMBERS = 4, BULK = 8 };

typedef struct {
    Blocking blocking;
    NodeList candidates;
    int members;
    double saving, apart; // cycles
    double credit;        // likewise, for the memory that it saves
} Trial;

static bool is_worthwhile(Trial trial) {
    return trial.saving + trial.credit > LEAST_SAVING * trial.apart;
}

static bool is_better(Trial a, Trial b) {
    return is_worthwhile(a) && (!is_worthwhile(b) || a.saving + a.credit > b.saving + b.credit);
}

typedef struct {
    Context *context;
    Scheduler *scheduler;
    const StageGraph *graph;
    double *apart; // the cycles of each stage by itself, once they are known
    bool *is_taken;
    Group *group;
    const StageNode *root;
    NodeList candidates;       // last to first
    const StageNode *required; // one of those, or NULL
} Chooser;

static Chooser chooser_for(Scheduler *scheduler, const StageGraph *graph) {
    Context *context = scheduler->program->context;
    return (Chooser){.context = context,
                     .scheduler = scheduler,
                     .graph = graph,
                     .apart = NEW_ARRAY(context, double, graph->count),
                     .is_taken = NEW_ARRAY(context, bool, graph->count),
                     .group = NEW(context, Group)};
}

static void note_apart(Chooser *chooser, const StageNode *node) {
    if (chooser->apart[node->position] > 0)
        return;
    start_group(chooser->group, chooser->graph, node, (Blocking){0});
    chooser->apart[node->position] = group_cost(chooser->scheduler, chooser->group).cycles;
}

// False if there are none.
static bool take_candidates(Chooser *chooser, const StageNode *root, NodeList candidates) {
    chooser->root = root;
    chooser->candidates = candidates;
    if (candidates.count > 0)
        note_apart(chooser, root);
    EACH (node, candidates)
        note_apart(chooser, *node);
    return candidates.count > 0;
}

static bool admit(Chooser *chooser, const StageNode *node) {
    if (!add_member(chooser->group, node))
        return false;
    bool is_worth = is_worth_recomputing(chooser->scheduler, chooser->group);
    chooser->group->count -= !is_worth;
    return is_worth;
}

// Adds the candidates in turn, and finds where it would have been best to stop.
static Trial try_blocking(Chooser *chooser, Blocking blocking) {
    Trial best = {.blocking = blocking, .saving = -INFINITY};
    double apart = chooser->apart[chooser->root->position];
    int losing = 0;
    start_group(chooser->group, chooser->graph, chooser->root, blocking);
    EACH (node, chooser->candidates) {
        bool is_admitted = admit(chooser, *node);
        if (!is_admitted && *node == chooser->required)
            break;
        apart += is_admitted ? chooser->apart[(*node)->position] : 0;
        if (!is_admitted || (chooser->required && *node > chooser->required))
            continue;
        double saving = apart - group_cost(chooser->scheduler, chooser->group).cycles;
        // A sibling or a tiny stage pays off with the producers that it lets in.
        losing += chooser->group->members[chooser->group->count - 1].storage != STORES_WHOLE &&
                  chooser->apart[(*node)->position] > TINY_SHARE * apart;
        if (saving > best.saving) {
            best = (Trial){blocking, chooser->candidates, chooser->group->count, saving, apart, 0};
            losing = 0;
        } else if (losing >= MAX_LOSING_MEMBERS) {
            break;
        }
    }
    return best;
}

// False if too many variables would be cut.
static bool with_size(const StageNode *root, Blocking *blocking, const Var *var, int64_t size) {
    Blocking old = *blocking;
    int of_reduction = 0;
    *blocking = (Blocking){0};
    for (int v = 0; v < root->vars.count; v++) {
        const Var *each = root->vars.items[v];
        int64_t own = each == var ? size : each->extent;
        for (int k = 0; k < old.count && each != var; k++)
            own = old.vars[k] == each ? old.size[k] : own;
        if (own == each->extent)
            continue;
        if (blocking->count == MAX_BLOCKED || (v >= root->stage->vars.count && of_reduction++))
            return false;
        blocking->vars[blocking->count] = each;
        blocking->size[blocking->count++] = own;
    }
    return blocking->count > 0;
}

// A size near `wanted` that the blocks waste little of, in whole vectors if it is large.
static int64_t even_size(int64_t extent, int64_t wanted, int64_t lanes) {
    int64_t unit = wanted >= lanes ? lanes : 1, blocks = ceil_div(extent, wanted);
    return min64(round_up(ceil_div(extent, blocks), unit), extent);
}

static void try_sizes(Chooser *chooser, const Var *var, Trial *best) {
    int64_t lanes = chooser->scheduler->setting.target->vector_bytes /
                    chooser->scheduler->setting.element_bytes;
    Blocking start = best->blocking;
    for (int64_t wanted = 1, tried = 0; tried < var->extent;
         wanted += wanted % 3 ? (wanted + 1) / 2 : wanted / 3) {
        int64_t size = even_size(var->extent, wanted, lanes);
        Blocking blocking = start;
        if (size == tried)
            continue;
        tried = size;
        Trial trial = with_size(chooser->root, &blocking, var, size)
                          ? try_blocking(chooser, blocking)
                          : *best;
        if (trial.saving > best->saving)
            *best = trial;
    }
}

// Begins with each variable alone, and then settles one at a time.
static Trial best_trial(Chooser *chooser) {
    VarList vars = chooser->root->vars;
    Trial best = {.saving = -INFINITY};
    EACH (var, vars) {
        Trial alone = {.saving = -INFINITY};
        try_sizes(chooser, *var, &alone);
        best = alone.saving > best.saving ? alone : best;
    }
    for (int round = 0; round < MAX_ROUNDS && best.members > 0 &&
                        (chooser->required || best.saving > -LEAST_SAVING * best.apart);
         round++) {
        double before = best.saving;
        EACH (var, vars)
            try_sizes(chooser, *var, &best);
        if (best.saving <= before + 0.001 * best.apart)
            break;
    }
    return best;
}

static void gather_trial(Chooser *chooser, Trial trial) {
    start_group(chooser->group, chooser->graph, chooser->root, trial.blocking);
    EACH (node, trial.candidates)
        if (chooser->group->count < trial.members)
            admit(chooser, *node);
}

// Whether no cache holds its tensor, or that dwarfs what it comes from and goes to.
static bool is_bulky(const Chooser *chooser, const StageNode *node) {
    const Cache *caches = chooser->scheduler->setting.target->core.caches;
    const Tensor *tensor = node->stage->tensor;
    int64_t ends = max64(largest_read(chooser->context, node->stage->value),
                         chooser->root->stage->tensor->size);
    return tensor_bytes(tensor) > caches[tensor->size >= BULK * ends ? 1 : CACHE_LEVELS - 1].bytes;
}

// Small blocks suit the last few stages, and the search may settle on those. So it is begun again
// if that leaves out a bulky tensor.
static Trial thorough_trial(Chooser *chooser) {
    chooser->required = NULL;
    Trial best = best_trial(chooser);
    gather_trial(chooser, best);
    const StageNode *first = chooser->group->members[chooser->group->count - 1].node;
    EACH (node, chooser->candidates)
        if ((*node < first || !is_worthwhile(best)) && is_bulky(chooser, *node))
            chooser->required = *node;
    if (!chooser->required)
        return best;
    Trial again = best_trial(chooser);
    again.credit = MEMORY_WORTH * again.apart;
    return is_better(again, best) ? again : best;
}

static RegionChoice take_group(Chooser *chooser) {
    const Group *group = chooser->group;
    GroupCost cost = group_cost(chooser->scheduler, group);
    RegionChoice choice = {.blocking = group->blocking,
                           .parts = cost.parts,
                           .prefetches = cost.looks_ahead,
                           .workers = cost.workers};
    EACH_MEMBER (member, group) {
        chooser->is_taken[member->node->position] = true;
        PUSH(chooser->context, choice.members, member->node->stage);
    }
    return choice;
}

// Whether a member reduces along the rows of a local, which has vectors' worth of them.
static bool may_gain_by_transposing(const Chooser *chooser) {
    const Group *group = chooser->group;
    const Nest *setting = &chooser->scheduler->setting;
    if (group->blocking.size[group->blocking.count - 1] * setting->element_bytes <
        setting->target->vector_bytes)
        return false;
    EACH_MEMBER (member, group)
        EACH (load, member->node->loads)
            for (int m = 1; m < group->count && (*load)->indices.count > 1; m++)
                for (int v = member->node->stage->vars.count; v < member->node->vars.count; v++)
                    if (group->members[m].node->stage->tensor == (*load)->tensor &&
                        group->members[m].storage != STORES_WHOLE &&
                        index_as_var((*load)->indices.items[(*load)->indices.count - 1]) ==
                            member->node->vars.items[v])
                        return true;
    return false;
}

static double scheduled_cycles(Chooser *chooser, RegionChoice choice, bool is_transposed) {
    choice.is_transposed = is_transposed;
    StageList stages =
        rewrite_group(chooser->scheduler->program, chooser->group, &(Region){.choice = &choice});
    double cycles = 0;
    EACH (stage, stages)
        if ((*stage)->region)
            cycles += schedule_stage(chooser->scheduler, *stage).schedules.items[0].cycles;
    return cycles;
}

// Any legal one, for testing.
static bool draw_group(Chooser *chooser, uint64_t *seed) {
    Blocking blocking = {0};
    EACH (var, chooser->root->vars) {
        Blocking more = blocking;
        if (random_between(seed, 0, 1) &&
            with_size(chooser->root, &more, *var, random_between(seed, 1, (*var)->extent)))
            blocking = more;
    }
    start_group(chooser->group, chooser->graph, chooser->root, blocking);
    double blocks = 1;
    for (int k = 0; k < blocking.count; k++)
        blocks *= (double)count_blocks_of(&blocking, k);
    EACH (node, chooser->candidates) {
        const Member *member = &chooser->group->members[chooser->group->count];
        if (random_between(seed, 0, 7) && add_member(chooser->group, *node))
            chooser->group->count -= blocks * span_points(member->vars, (*node)->vars.count) >
                                     64 * var_points((*node)->vars);
    }
    return blocking.count > 0 && chooser->group->count > 1;
}

static bool same_nodes(NodeList a, NodeList b) {
    return a.count == b.count && memcmp((const void *)a.items, (const void *)b.items,
                                        (size_t)a.count * sizeof *a.items) == 0;
}

// Leaves the best group in the chooser, and returns its trial.
static Trial choose_group(Chooser *chooser, const StageNode *root) {
    NodeList producers = find_producers(chooser->graph, chooser->is_taken, root);
    NodeList neighbours = find_neighbours(chooser->graph, chooser->is_taken, root, false);
    Trial best = {.saving = -INFINITY};
    if (take_candidates(chooser, root, producers))
        best = thorough_trial(chooser);
    if (neighbours.count > 0 && !same_nodes(producers, neighbours)) {
        take_candidates(chooser, root, neighbours);
        Trial wider = thorough_trial(chooser);
        best = is_better(wider, best) ? wider : best;
    }
    if (!is_worthwhile(best))
        return (Trial){0};
    gather_trial(chooser, best);
    return best;
}

static bool can_start(const Chooser *chooser, const StageNode *root) {
    return !chooser->is_taken[root->position] && !root->root_obstacle;
}

static RegionChoices draw_regions(Chooser *chooser, uint64_t seed) {
    RegionChoices choices = {0};
    for (int i = chooser->graph->count - 1; i >= 0; i--) {
        const StageNode *root = &chooser->graph->nodes[i];
        if (!can_start(chooser, root) ||
            !take_candidates(chooser, root,
                             find_neighbours(chooser->graph, chooser->is_taken, root, true)) ||
            !draw_group(chooser, &seed))
            continue;
        RegionChoice choice = take_group(chooser);
        choice.parts = random_between(&seed, 0, 3);
        choice.is_transposed = random_between(&seed, 0, 1);
        choice.prefetches = random_between(&seed, 0, 1);
        choice.workers = (int)random_between(&seed, 1, chooser->scheduler->options->threads);
        PUSH(chooser->context, choices, choice);
    }
    return choices;
}

RegionChoices choose_regions(Scheduler *scheduler, const StageGraph *graph, Map *reasons) {
    Chooser chooser = chooser_for(scheduler, graph);
    Context *context = chooser.context;
    if (scheduler->options->testing.region_seed)
        return draw_regions(&chooser, scheduler->options->testing.region_seed);
    RegionChoices choices = {0};
    for (int i = graph->count - 1; i >= 0; i--) {
        if (!can_start(&chooser, &graph->nodes[i]))
            continue;
        Trial trial = choose_group(&chooser, &graph->nodes[i]);
        const char *root = tensor_title(chooser.root->stage->tensor);
        const char *reason =
            trial.members > 0
                ? format(context, "the region of %s is better without it", root)
                : format(context, "no blocks of %s would save %.0f%%", root, 100 * LEAST_SAVING);
        EACH (node, chooser.candidates)
            map_put(context, reasons, (*node)->stage->tensor, reason);
        if (trial.members == 0)
            continue;
        RegionChoice choice = take_group(&chooser);
        choice.is_transposed =
            may_gain_by_transposing(&chooser) &&
            scheduled_cycles(&chooser, choice, true) < scheduled_cycles(&chooser, choice, false);
        choice.reason = trial.saving > 0 ? format(context, "saves about %.0f%% of %.3g cycles",
                                                  100 * trial.saving / trial.apart, trial.apart)
                                         : "saves only memory";
        PUSH(context, choices, choice);
    }
    return choices;
}
