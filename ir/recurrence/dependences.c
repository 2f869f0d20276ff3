// Lists the reads within a cycle, with what the guards round each say.
#include "ir/conditions.h"
#include "ir/recurrence/cycle.h"

enum { MAX_NEGATED_SIZE = 32 }; // of a guard whose failure is made a fact

typedef struct {
    Cycle *cycle;
    Map positions; // from a tensor to its place in the cycle's stages
    Map relevant;  // the nodes that have a dependence in them
    int reader;
    Map visited;
    IndexList facts;
    DependenceList found[2]; // on earlier stages, and on others
} DependenceFinder;

static void add_dependence(DependenceFinder *self, const Value *load, int source) {
    Context *context = self->cycle->context;
    Dependence dependence = {self->reader, source, load, {0}};
    PUSH_ALL(context, dependence.facts, self->facts);
    for (int axis = 0; axis < load->indices.count; axis++)
        conditions_add_range(context, &dependence.facts, load->indices.items[axis], 0,
                             load->tensor->shape[axis]);
    if (may_hold(context, dependence.facts, index_constant(context, 0), &self->cycle->budget))
        PUSH(context, self->found[source >= self->reader], dependence);
}

// Whether the node is met under these facts for the first time.
static bool is_new_visit(DependenceFinder *self, const Value *node) {
    Context *context = self->cycle->context;
    const void *key[2] = {node, intern_bytes(context, (const void *)self->facts.items,
                                             (size_t)self->facts.count * sizeof(Index *))};
    self->cycle->budget -= 1 + self->facts.count / 8;
    return map_add(context, &self->visited, intern_bytes(context, (const void *)key, sizeof key));
}

static void find_in_node(DependenceFinder *self, const Value *node) {
    if (!map_get(&self->relevant, node) || var_points(node->vars) == 0 ||
        self->cycle->budget <= 0 || !is_new_visit(self, node))
        return;
    Context *context = self->cycle->context;
    int outer = self->facts.count;
    GuardedOperands operands = guarded_operands(context, node);
    EACH (operand, operands) {
        PUSH_ALL(context, self->facts, operand->holding);
        if (operand->failing.count > 0 && conditions_size(operand->failing) <= MAX_NEGATED_SIZE)
            conditions_add(context, &self->facts,
                           condition_not(context, least_of(context, operand->failing)));
        find_in_node(self, operand->value);
        self->facts.count = outer;
    }
    Stage *const *source = map_get(&self->positions, node->tensor);
    if (source)
        add_dependence(self, node, (int)(source - self->cycle->stages.items));
}

static void mark_relevant(DependenceFinder *self, const Value *value) {
    Context *context = self->cycle->context;
    EACH_NODE (node, context, value)
        if (map_get(&self->positions, node->tensor) ||
            has_operand_in(context, node, &self->relevant))
            map_add(context, &self->relevant, node);
}

DependenceList find_dependences(Cycle *cycle) {
    DependenceFinder self = {.cycle = cycle};
    EACH (stage, cycle->stages)
        map_put(cycle->context, &self.positions, (*stage)->tensor, (const void *)stage);
    for (; self.reader < cycle->stages.count; self.reader++) {
        const Stage *stage = cycle->stages.items[self.reader];
        mark_relevant(&self, stage->value);
        self.visited = (Map){0};
        if (stage->tensor->size > 0)
            find_in_node(&self, stage->value);
    }
    PUSH_ALL(cycle->context, self.found[0], self.found[1]);
    return self.found[0];
}
