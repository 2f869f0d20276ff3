// Which stages read which, and what the search asks of each again and again.
#include "ir/mutate.h"
#include "passes/analysis.h"
#include "passes/estimates.h"
#include "passes/region/group.h"

static bool has_terms_in_rows(Context *context, const Value *reduction) {
    EACH_NODE (load, context, reduction) {
        bool is_used = false, is_last = false;
        for (int axis = 0; load->op == OP_LOAD && axis < load->indices.count; axis++)
            is_used |= is_last = index_uses_any(load->indices.items[axis], reduction->vars);
        if (is_used && !is_last)
            return false;
    }
    return true;
}

static const char *obstacle_to_any_region(const StageNode *node) {
    const Tensor *tensor = node->stage->tensor;
    if (tensor->is_constant || tensor->failure)
        return "it is a constant or a check";
    if (tensor->recurrence)
        return "it is in a recurrence";
    if (node->stage->is_scatter)
        return "a scatter writes it";
    if (var_points(node->vars) == 0 || node->vars.count >= MAX_RANK)
        return "it is empty, or has too many variables";
    return NULL;
}

static void describe_stage(const Nest *setting, StageNode *node) {
    Context *context = setting->context;
    const Stage *stage = node->stage;
    const Value *root = stage_root(context, stage);
    node->reduction = find_reduction(context, stage->value);
    node->vars = stage_all_vars(context, stage);
    node->reads = stage_reads(context, stage);
    node->largest_read = largest_read(context, stage->value);
    EACH_NODE (load, context, root)
        if (load->op == OP_LOAD)
            PUSH(context, node->loads, load);
    double share = conditions_share(context, stage->domain);
    node->output_cost =
        share * (value_cost(context, root) + 0.5 * (node->reduction ? 1 : node->loads.count + 1));
    if (node->reduction) {
        Stage epilogue = *stage;
        epilogue.value = replace_value(context, stage->value, node->reduction,
                                       value_identity(context, node->reduction));
        node->late_reads = stage_reads(context, &epilogue);
        node->term_reads =
            stage_reads(context, &(Stage){.domain = stage->domain, .value = node->reduction});
        node->has_terms_in_rows = has_terms_in_rows(context, node->reduction);
        node->live = live_terms(context, node->reduction);
        node->term_cost =
            share * conditions_share(context, node->live) * term_cost(setting, node->reduction);
    }
    node->root_obstacle = obstacle_to_any_region(node);
    node->local_obstacle = node->sibling_obstacle =
        stage->tensor->is_kept ? "it is kept" : node->root_obstacle;
}

StageGraph stage_graph(const Scheduler *scheduler) {
    Context *context = scheduler->setting.context;
    StageList stages = scheduler->program->stages;
    StageGraph graph = {.context = context,
                        .nodes = NEW_ARRAY(context, StageNode, stages.count),
                        .alignments = NEW_ARRAY(context, Alignment *, stages.count),
                        .count = stages.count,
                        .is_taken = NEW_ARRAY(context, bool, stages.count)};
    for (int i = 0; i < stages.count; i++) {
        StageNode *node = &graph.nodes[i],
                  *earlier = map_get(&graph.by_tensor, stages.items[i]->tensor);
        *node = (StageNode){.stage = stages.items[i], .position = i};
        describe_stage(&scheduler->setting, node);
        if (earlier)
            earlier->local_obstacle = node->local_obstacle = "several stages write it";
        if (earlier && !node->sibling_obstacle)
            node->sibling_obstacle = earlier->sibling_obstacle;
        map_put(context, &graph.by_tensor, node->stage->tensor, node);
        map_put(context, &graph.by_stage, node->stage, node);
    }
    for (StageNode *node = graph.nodes; node < graph.nodes + graph.count; node++)
        EACH (tensor, node->reads) {
            StageNode *producer = map_get(&graph.by_tensor, *tensor);
            if (producer)
                PUSH(context, producer->readers, node);
            StageNode *viewed = map_get(&graph.by_tensor, map_get(&scheduler->views, *tensor));
            if (viewed)
                viewed->local_obstacle = viewed->sibling_obstacle =
                    "it is read as words, for dot products";
        }
    // All the writers of a tensor have the obstacles of any, which have gathered in the last. So
    // the stage that a scatter adds to cannot move past it.
    for (StageNode *node = graph.nodes; node < graph.nodes + graph.count; node++) {
        const StageNode *last = map_get(&graph.by_tensor, node->stage->tensor);
        node->readers = last->readers;
        if (!node->sibling_obstacle)
            node->sibling_obstacle = last->sibling_obstacle;
    }
    return graph;
}
