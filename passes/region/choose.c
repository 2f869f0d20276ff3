// Stages are visited last to first. Each that is still free becomes the root of the region that
// saves most, if any saves enough. A root has few candidates, so the time is linear in the stages.
#include <math.h>

#include "passes/region/group.h"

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
    Scheduler *scheduler;
    const StageGraph *graph;
    double *apart;       // the cycles of each stage by itself, once they are known
    Group *group, *lone; // that is being tried, and that finds those cycles
    const StageNode *root;
    NodeList candidates;       // last to first
    const StageNode *required; // one of those, or NULL
} Chooser;

static double cycles_apart(Chooser *chooser, const StageNode *node) {
    if (chooser->apart[node->position] == 0) {
        start_group(chooser->lone, chooser->graph, node, (Blocking){0});
        chooser->apart[node->position] = group_cost(chooser->scheduler, chooser->lone).cycles;
    }
    return chooser->apart[node->position];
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
    double apart = cycles_apart(chooser, chooser->root);
    int losing = 0;
    start_group(chooser->group, chooser->graph, chooser->root, blocking);
    EACH (node, chooser->candidates) {
        bool is_admitted = admit(chooser, *node);
        if (!is_admitted && *node == chooser->required)
            break;
        apart += is_admitted ? cycles_apart(chooser, *node) : 0;
        if (!is_admitted || (chooser->required && *node > chooser->required))
            continue;
        double saving = apart - group_cost(chooser->scheduler, chooser->group).cycles;
        // A sibling or a tiny stage pays off with the producers that it lets in.
        losing += chooser->group->members[chooser->group->count - 1].storage != STORES_WHOLE &&
                  cycles_apart(chooser, *node) > TINY_SHARE * apart;
        if (saving > best.saving) {
            best = (Trial){blocking, chooser->candidates, chooser->group->count, saving, apart, 0};
            losing = 0;
        } else if (losing >= MAX_LOSING_MEMBERS) {
            break;
        }
    }
    return best;
}

bool resize_blocks(const StageNode *root, Blocking *blocking, const Var *var, int64_t size) {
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

// Tries 1, 2, 3, 4, 6, 8, 12 and so on.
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
        if (!resize_blocks(chooser->root, &blocking, var, size))
            continue;
        Trial trial = try_blocking(chooser, blocking);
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
    int64_t ends = max64(node->largest_read, chooser->root->stage->tensor->size);
    return tensor_bytes(tensor) > caches[tensor->size >= BULK * ends ? 1 : CACHE_LEVELS - 1].bytes;
}

// Small blocks suit the last few stages, and the search may settle on those. So it is begun again
// if that leaves out a bulky tensor.
static Trial thorough_trial(Chooser *chooser, NodeList candidates) {
    chooser->candidates = candidates;
    chooser->required = NULL;
    if (candidates.count == 0)
        return (Trial){.saving = -INFINITY};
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

RegionChoice take_group(const Scheduler *scheduler, StageGraph *graph, const Group *group) {
    GroupCost cost = group_cost(scheduler, group);
    RegionChoice choice = {.blocking = group->blocking,
                           .parts = cost.parts,
                           .prefetches = cost.looks_ahead,
                           .workers = cost.workers};
    EACH_MEMBER (member, group) {
        graph->is_taken[member->node->position] = true;
        PUSH(graph->context, choice.members, member->node->stage);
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
        EACH (load, member->node->loads) {
            const Value *reduction = member->node->reduction;
            IndexList subscripts = (*load)->indices;
            if (reduction && subscripts.count > 1 && has_local(group, (*load)->tensor) &&
                CONTAINS(reduction->vars, index_as_var(subscripts.items[subscripts.count - 1])))
                return true;
        }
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

// Leaves the best group in the chooser, and returns its trial.
static Trial choose_group(Chooser *chooser) {
    NodeList producers = find_producers(chooser->graph, chooser->root);
    NodeList neighbours = find_neighbours(chooser->graph, chooser->root, false);
    Trial best = thorough_trial(chooser, producers);
    if (neighbours.count > 0 && !SAME_ITEMS(producers, neighbours)) {
        Trial wider = thorough_trial(chooser, neighbours);
        best = is_better(wider, best) ? wider : best;
    }
    if (!is_worthwhile(best))
        return (Trial){0};
    gather_trial(chooser, best);
    return best;
}

RegionChoices choose_regions(Scheduler *scheduler, StageGraph *graph, Map *reasons) {
    Context *context = graph->context;
    Chooser chooser = {scheduler, graph, .apart = NEW_ARRAY(context, double, graph->count),
                       .group = NEW(context, Group), .lone = NEW(context, Group)};
    RegionChoices choices = {0};
    for (int i = graph->count - 1; i >= 0; i--) {
        chooser.root = &graph->nodes[i];
        if (graph->is_taken[i] || chooser.root->root_obstacle)
            continue;
        Trial trial = choose_group(&chooser);
        const char *root = tensor_title(chooser.root->stage->tensor);
        const char *reason =
            trial.members > 0
                ? format(context, "the region of %s is better without it", root)
                : format(context, "no blocks of %s would save %.0f%%", root, 100 * LEAST_SAVING);
        EACH (node, chooser.candidates)
            map_put(context, reasons, (*node)->stage->tensor, reason);
        if (trial.members == 0)
            continue;
        RegionChoice choice = take_group(scheduler, graph, chooser.group);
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
