// The stages that might join a root. Most regions have one result, and hold what only that needs.
// A backward pass has several results that share large tensors, and so have to share their blocks.
#include "passes/region/group.h"

enum { MIN_SHRINKAGE = 4 }; // of a result that is no output, against the largest tensor it reads

// The last stage that only those in the list read, or NULL.
static const StageNode *next_producer(const StageGraph *graph, NodeList nodes) {
    const StageNode *next = NULL;
    EACH (node, nodes)
        EACH (tensor, (*node)->reads) {
            const StageNode *producer = map_get(&graph->by_tensor, *tensor);
            bool is_free = producer && !producer->local_obstacle && !is_pinned(*tensor) &&
                           !graph->is_taken[producer->position] &&
                           (!next || producer->position > next->position) &&
                           !CONTAINS(nodes, producer);
            for (int i = 0; is_free && i < producer->readers.count; i++)
                is_free = CONTAINS(nodes, producer->readers.items[i]);
            next = is_free ? producer : next;
        }
    return next;
}

NodeList find_producers(const StageGraph *graph, const StageNode *root) {
    NodeList nodes = {0};
    for (const StageNode *node = root; node && nodes.count < MAX_MEMBERS;
         node = next_producer(graph, nodes))
        PUSH(graph->context, nodes, node);
    return LIST_OF(NodeList, nodes.items + 1, nodes.count - 1);
}

typedef struct {
    const StageGraph *graph;
    const StageNode *root;
    bool is_possible[MAX_REACH], is_wanted[MAX_REACH]; // by the distance from the root
} Neighbourhood;

static int distance_of(const Neighbourhood *around, const StageNode *node) {
    return (int)(around->root - node);
}

static bool is_possible(const Neighbourhood *around, const StageNode *node) {
    int distance = node ? distance_of(around, node) : -1;
    return distance >= 0 && distance < MAX_REACH && around->is_possible[distance];
}

static bool may_join(const Neighbourhood *around, const StageNode *node, bool takes_any) {
    const Tensor *tensor = node->stage->tensor;
    bool is_read_later = false;
    EACH (reader, node->readers) {
        is_read_later |= *reader > around->root;
        if (*reader <= around->root && !is_possible(around, *reader))
            return false;
    }
    return !node->sibling_obstacle && (!is_read_later || tensor->is_output || takes_any ||
                                       MIN_SHRINKAGE * tensor->size <= node->largest_read);
}

// With a stage come its producers, its readers, and the outputs that read the same large tensors.
static void want(Neighbourhood *around, const StageNode *node) {
    if (!is_possible(around, node) || around->is_wanted[distance_of(around, node)])
        return;
    around->is_wanted[distance_of(around, node)] = true;
    EACH (reader, node->readers)
        want(around, *reader);
    EACH (tensor, node->reads) {
        want(around, map_get(&around->graph->by_tensor, *tensor));
        if (2 * (*tensor)->size <= node->largest_read)
            continue;
        for (int distance = 1; distance < MAX_REACH; distance++)
            if (around->is_possible[distance] && around->root[-distance].stage->tensor->is_output &&
                CONTAINS(around->root[-distance].reads, *tensor))
                want(around, &around->root[-distance]);
    }
}

NodeList find_neighbours(const StageGraph *graph, const StageNode *root, bool takes_any) {
    Neighbourhood around = {.graph = graph, .root = root, .is_possible = {true}};
    for (int distance = 1; distance < MAX_REACH && distance <= root->position; distance++)
        around.is_possible[distance] = !graph->is_taken[root->position - distance] &&
                                       may_join(&around, root - distance, takes_any);
    want(&around, root);
    NodeList nodes = {0};
    for (int distance = 1; distance < MAX_REACH && nodes.count < MAX_MEMBERS - 1; distance++)
        if (around.is_wanted[distance])
            PUSH(graph->context, nodes, root - distance);
    return nodes;
}
