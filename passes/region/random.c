// Tests check the regions that the estimate would not choose, too.
#include "passes/region/group.h"

enum { MAX_RECOMPUTING = 64 }; // times that a member may do its work

static Blocking random_blocking(const StageNode *root, uint64_t *seed) {
    Blocking blocking = {0};
    EACH (var, root->vars) {
        Blocking more = blocking;
        if (random_between(seed, 0, 1) &&
            resize_blocks(root, &more, *var, random_between(seed, 1, (*var)->extent)))
            blocking = more;
    }
    return blocking;
}

RegionChoices random_regions(const Scheduler *scheduler, StageGraph *graph, uint64_t seed) {
    RegionChoices choices = {0};
    Group *group = NEW(graph->context, Group);
    for (int i = graph->count - 1; i >= 0; i--) {
        const StageNode *root = &graph->nodes[i];
        NodeList candidates = find_neighbours(graph, root, true);
        if (graph->is_taken[i] || root->root_obstacle || candidates.count == 0)
            continue;
        start_group(group, graph, root, random_blocking(root, &seed));
        EACH (node, candidates) {
            const Member *member = &group->members[group->count];
            if (random_between(&seed, 0, 7) && add_member(group, *node))
                group->count -=
                    count_blocks(group, 0) * span_points(member->vars, (*node)->vars.count) >
                    MAX_RECOMPUTING * var_points((*node)->vars);
        }
        if (group->blocking.count == 0 || group->count == 1)
            continue;
        RegionChoice choice = take_group(scheduler, graph, group);
        choice.parts = random_between(&seed, 0, 3);
        choice.is_transposed = random_between(&seed, 0, 1);
        choice.prefetches = random_between(&seed, 0, 1);
        choice.workers = (int)random_between(&seed, 1, scheduler->options->threads);
        PUSH(graph->context, choices, choice);
    }
    return choices;
}
