// A member that stores a whole tensor is cut into the root's blocks, along the variables that match
// the root's. Two match if they subscript the same axis of a tensor, and so on from stage to stage.
// Any match of equal extents would be right; the largest tensors say which is useful.
#include "passes/region/group.h"

// A *match* has the root's variable, or NULL, for each axis of a tensor or variable of a stage.
typedef struct {
    Tensor *tensor;
    VarList match;
    bool is_followed;
} MatchedTensor;

struct Alignment {
    Context *context;
    LIST(MatchedTensor *) tensors;
    Map by_tensor;
    VarList stages[MAX_REACH]; // their matches, by the distance from the root
};

static VarList empty_match(Context *context, int count) {
    return LIST_OF(VarList, NEW_ARRAY(context, const Var *, count), count);
}

// Gives the root's variable a place of this extent, if that is free and it has no other.
static void offer(VarList match, int place, int64_t extent, const Var *var) {
    if (var && var->extent == extent && !match.items[place] && !CONTAINS(match, var))
        match.items[place] = var;
}

static MatchedTensor *matched_tensor(Alignment *self, Tensor *tensor) {
    MatchedTensor *matched = map_get(&self->by_tensor, tensor);
    if (!matched) {
        matched = NEW(self->context, MatchedTensor);
        *matched = (MatchedTensor){tensor, empty_match(self->context, tensor->rank), false};
        map_put(self->context, &self->by_tensor, tensor, matched);
        PUSH(self->context, self->tensors, matched);
    }
    return matched;
}

// Fills in the stage's match from those of its tensors, the largest first, and then theirs from it.
static VarList match_stage(Alignment *self, const StageNode *node, VarList match) {
    ValueList accesses = {0};
    PUSH(self->context, accesses,
         value_load(self->context, node->stage->tensor, node->stage->store));
    PUSH_ALL(self->context, accesses, node->loads);
    SORT_BY(self->context, accesses, access, -(*access)->tensor->size);
    for (int is_back = 0; is_back < 2; is_back++)
        EACH (access, accesses) {
            const Tensor *tensor = (*access)->tensor;
            VarList axes = matched_tensor(self, (*access)->tensor)->match;
            for (int axis = 0; axis < tensor->rank; axis++) {
                int v = var_position(node->vars, index_as_var((*access)->indices.items[axis]));
                if (v >= 0 && is_back)
                    offer(axes, axis, tensor->shape[axis], match.items[v]);
                else if (v >= 0)
                    offer(match, v, node->vars.items[v]->extent, axes.items[axis]);
            }
        }
    return match;
}

static MatchedTensor *largest_unfollowed(const Alignment *self) {
    MatchedTensor *largest = NULL;
    EACH (each, self->tensors)
        if (!(*each)->is_followed && (!largest || (*each)->tensor->size > largest->tensor->size))
            largest = *each;
    return largest;
}

static const Alignment *alignment_of(const Group *group) {
    const StageNode *root = group->members[0].node;
    Alignment *self = group->graph->alignments[root->position];
    if (self)
        return self;
    self = group->graph->alignments[root->position] = NEW(group->graph->context, Alignment);
    self->context = group->graph->context;
    match_stage(self, root, root->vars);
    for (MatchedTensor *next; (next = largest_unfollowed(self)); next->is_followed = true)
        for (int distance = 1; distance < MAX_REACH && distance <= root->position; distance++) {
            const StageNode *node = root - distance;
            if (!self->stages[distance].items &&
                (node->stage->tensor == next->tensor || CONTAINS(node->reads, next->tensor)))
                self->stages[distance] =
                    match_stage(self, node, empty_match(self->context, node->vars.count));
        }
    return self;
}

static bool find_blocked(const Blocking *blocking, VarList match, int along[MAX_BLOCKED]) {
    for (int k = 0; k < blocking->count; k++) {
        along[k] = var_position(match, blocking->vars[k]);
        if (along[k] < 0)
            return false;
    }
    return true;
}

bool align_vars(const Group *group, const StageNode *node, int along[MAX_BLOCKED]) {
    int distance = group->members[0].node->position - node->position;
    return distance < MAX_REACH &&
           find_blocked(&group->blocking, alignment_of(group)->stages[distance], along);
}

bool align_axes(const Group *group, const Tensor *tensor, int along[MAX_BLOCKED]) {
    const MatchedTensor *matched = map_get(&alignment_of(group)->by_tensor, tensor);
    return matched && find_blocked(&group->blocking, matched->match, along);
}
