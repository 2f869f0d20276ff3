// From the choices of regions to the stages that the scheduler takes.
#include "passes/region/group.h"

static void gather_members(const StageGraph *graph, const RegionChoice *choice, Group *group,
                           bool *has_region) {
    EACH (stage, choice->members) {
        const StageNode *node = map_get(&graph->by_stage, *stage);
        bool is_root = stage == choice->members.items;
        const char *obstacle = has_region[node->position] ? "it is in a region already"
                               : is_root                  ? node->root_obstacle
                                                          : node->sibling_obstacle;
        if (is_root)
            start_group(group, graph, node, choice->blocking);
        else if (!obstacle && !add_member(group, node))
            obstacle = node->local_obstacle
                           ? node->local_obstacle
                           : "a stage outside reads it too soon, or it does not fit the blocks";
        if (obstacle)
            fail(graph->context, FAULT_INPUT, "schedule.regions", "%s cannot be in this region: %s",
                 (*stage)->tensor->name, obstacle);
        has_region[node->position] = true;
    }
}

static void note_reason(Scheduler *scheduler, const StageNode *node, const Map *tried) {
    const Tensor *tensor = node->stage->tensor;
    const char *reason = node->local_obstacle ? node->local_obstacle : map_get(tried, tensor);
    if (!is_result(tensor) && !tensor->is_constant)
        map_put(scheduler->setting.context, &scheduler->why_whole, tensor,
                reason ? reason : "no one region has all its readers");
}

StageList form_regions(Scheduler *scheduler, const RegionChoices *given) {
    const Program *program = scheduler->program;
    Context *context = program->context;
    if (scheduler->options->as_written && !given)
        return program->stages;
    StageGraph graph = stage_graph(scheduler);
    Map tried = {0};
    uint64_t seed = scheduler->options->testing.region_seed;
    RegionChoices choices = given  ? *given
                            : seed ? random_regions(scheduler, &graph, seed)
                                   : choose_regions(scheduler, &graph, &tried);

    Group *group = NEW(context, Group);
    bool *has_region = NEW_ARRAY(context, bool, graph.count);
    StageList *members = NEW_ARRAY(context, StageList, graph.count), stages = {0};
    EACH (choice, choices) {
        gather_members(&graph, choice, group, has_region);
        Region *region = NEW(context, Region);
        *region = (Region){.choice = choice,
                           .workers = choice->workers,
                           .traffic_cycles = group_cost(scheduler, group).traffic_cycles};
        members[group->members[0].node->position] = rewrite_group(program, group, region);
    }
    for (int i = 0; i < graph.count; i++) {
        PUSH_ALL(context, stages, members[i]);
        if (!has_region[i])
            PUSH(context, stages, program->stages.items[i]);
        if (!given && (!has_region[i] || members[i].count > 0))
            note_reason(scheduler, &graph.nodes[i], &tried);
    }
    return stages;
}
