// The part of each tensor that one block needs, by interval arithmetic on subscripts. The guards
// round a load are ignored, but for those that keep a reduction in a window.
#include <string.h>

#include "passes/region/group.h"

bool is_fixed(Span span) {
    for (int k = 0; k < MAX_BLOCKED; k++)
        if (span.slope[k] != 0)
            return false;
    return true;
}

double span_points(const Span *spans, int count) {
    double points = 1;
    for (int i = 0; i < count; i++)
        points *= (double)interval_length(spans[i].range);
    return points;
}

static bool are_parallel(const Span *a, const Span *b) {
    return memcmp(a->slope, b->slope, sizeof a->slope) == 0;
}

// What the slopes add, over all the blocks.
static Interval sweep_of(const Group *group, Span span) {
    Interval sweep = {0, 0};
    for (int k = 0; k < group->blocking.count; k++)
        sweep =
            interval_add(sweep, interval_scale((Interval){0, group->grids[k].last}, span.slope[k]));
    return sweep;
}

static Interval reach_of(const Group *group, Span span) {
    return interval_add(span.range, sweep_of(group, span));
}

// False if that would leave a remainder.
static bool divide_slopes(Span *span, int64_t divisor) {
    for (int k = 0; k < MAX_BLOCKED; k++) {
        if (span->slope[k] % divisor != 0)
            return false;
        span->slope[k] /= divisor;
    }
    return true;
}

static Span span_of(const Group *group, const Member *member, const Index *index);

static Span atom_span(const Group *group, const Member *member, const Atom *atom) {
    if (atom->kind == ATOM_VAR)
        return member->vars[var_position(member->node->vars, atom->var)];
    Span quotient = atom->kind == ATOM_DIV ? span_of(group, member, atom->left) : (Span){0};
    if (atom->kind == ATOM_DIV && divide_slopes(&quotient, atom->divisor)) {
        quotient.range = interval_div(quotient.range, atom->divisor);
        return quotient;
    }
    bool clamps = atom->kind == ATOM_MIN || atom->kind == ATOM_MAX;
    if (!clamps || index_is_constant(atom->left) == index_is_constant(atom->right))
        return (Span){.range = atom->range};
    // A clamp moves a number towards the limit, which the span must reach in the furthest block.
    bool is_left = index_is_constant(atom->left);
    int64_t limit = (is_left ? atom->left : atom->right)->constant;
    Span span = span_of(group, member, is_left ? atom->right : atom->left);
    if (atom->kind == ATOM_MAX)
        span.range.max = max64(span.range.max, limit - sweep_of(group, span).min);
    else
        span.range.min = min64(span.range.min, limit - sweep_of(group, span).max);
    return span;
}

static Span span_of(const Group *group, const Member *member, const Index *index) {
    Span sum = {.range = {index->constant, index->constant}};
    EACH (term, index->terms) {
        Span span = atom_span(group, member, term->atom);
        sum.range = interval_add(sum.range, interval_scale(span.range, term->coefficient));
        for (int k = 0; k < group->blocking.count; k++)
            sum.slope[k] += term->coefficient * span.slope[k];
    }
    return sum;
}

// A span that is no shorter than the extent gives way to the extent. So does one that strays far
// outside it, as it would stray further with each stride that leads to it, and overflow.
static Span within(const Group *group, Span span, int64_t extent) {
    enum { MAX_STRAY = 1024 };
    Interval all = {0, extent - 1};
    if (is_fixed(span))
        return (Span){.range = interval_intersect(span.range, all)};
    bool fits = interval_length(span.range) < extent &&
                interval_magnitude(reach_of(group, span)) < MAX_STRAY * extent;
    return fits ? span : (Span){.range = all};
}

// The least span within the extent that holds both.
static Span span_hull(const Group *group, Span a, Span b, int64_t extent) {
    if (are_parallel(&a, &b))
        a.range = interval_hull(a.range, b.range);
    else
        a = (Span){.range = interval_hull(reach_of(group, a), reach_of(group, b))};
    return within(group, a, extent);
}

void add_reads(const Group *group, const Member *member, const Tensor *tensor, Span *axes,
               bool is_first) {
    EACH (load, member->node->loads) {
        if ((*load)->tensor != tensor)
            continue;
        for (int axis = 0; axis < tensor->rank; axis++) {
            Span span = span_of(group, member, (*load)->indices.items[axis]);
            axes[axis] = span_hull(group, is_first ? span : axes[axis], span, tensor->shape[axis]);
        }
        is_first = false;
    }
}

// Narrows a variable that the conditions on the terms keep near the block, from both sides.
static void follow_window(const Group *group, Member *member, int v) {
    const Var *var = member->node->vars.items[v];
    Span whole = member->vars[v], bounds[2] = {0};
    member->vars[v] = (Span){0};
    EACH (condition, member->node->live) {
        int64_t factor = index_coefficient(*condition, var);
        Span rest = span_of(group, member, *condition);
        if (abs64(factor) == 1 && index_is_linear_in(*condition, var) && !is_fixed(rest))
            bounds[factor < 0] = rest;
    }
    for (int k = 0; k < MAX_BLOCKED; k++)
        bounds[0].slope[k] *= -1;
    bounds[1].range.min = -bounds[0].range.max;
    bool is_window = !is_fixed(bounds[1]) && are_parallel(&bounds[0], &bounds[1]) &&
                     !interval_is_empty(bounds[1].range);
    member->vars[v] = is_window ? within(group, bounds[1], var->extent) : whole;
}

static Member *start_member(Group *group, const StageNode *node) {
    Member *member = &group->members[group->count];
    member->node = node;
    member->overlaps = member->slides = false;
    member->storage = KEEPS_LOCAL;
    for (int v = 0; v < node->vars.count; v++)
        member->vars[v] = (Span){.range = var_range(node->vars.items[v])};
    return member;
}

// Given the spans of its output's variables.
static void finish_member(Group *group, Member *member) {
    const Stage *stage = member->node->stage;
    for (int k = 0; k < group->blocking.count && member->storage != STORES_WHOLE; k++) {
        bool moves_on = false;
        for (int v = 0; v < stage->vars.count; v++)
            moves_on |= interval_length(member->vars[v].range) <=
                        abs64(member->vars[v].slope[k]) * group->grids[k].step;
        member->overlaps |= !moves_on;
    }
    // A sum that is computed twice must add its terms in the same order.
    for (int v = stage->vars.count; v < member->node->vars.count && !member->overlaps; v++)
        if (is_fixed(member->vars[v]))
            follow_window(group, member, v);
    // A stage whose range has shrunk to what is read of it writes less than is copied out.
    for (int axis = 0; axis < stage->store.count; axis++) {
        Span span = span_of(group, member, stage->store.items[axis]);
        member->written[axis] =
            span_hull(group, span, member->storage == COPIES_OUT ? member->copied[axis] : span,
                      stage->tensor->shape[axis]);
    }
    group->count++;
}

static void cut_into_blocks(const Group *group, const int *along, Span *spans) {
    for (int k = 0; k < group->blocking.count; k++) {
        spans[along[k]].slope[k] = group->grids[k].unit;
        spans[along[k]].range.max = group->blocking.size[k] - 1;
    }
}

// Its `along` must be set.
static void finish_whole_member(Group *group, Member *member) {
    const Stage *stage = member->node->stage;
    member->storage = STORES_WHOLE;
    cut_into_blocks(group, member->along, member->vars);
    // Sums that slide are started before the region, where the data in a domain may not be ready.
    bool may_slide = is_cut(group, member) && !any_has_data(stage->domain);
    for (int v = 0; v < stage->vars.count && may_slide; v++)
        if (is_fixed(member->vars[v])) {
            follow_window(group, member, v);
            member->slides |= !is_fixed(member->vars[v]);
        }
    finish_member(group, member);
}

void start_group(Group *group, const StageGraph *graph, const StageNode *root, Blocking blocking) {
    group->graph = graph;
    group->blocking = blocking;
    group->count = 0;
    Member *member = start_member(group, root);
    for (int k = 0; k < blocking.count; k++) {
        int64_t extent = blocking.vars[k]->extent, size = blocking.size[k],
                unit = gcd64(size, extent);
        group->grids[k] = (Grid){ceil_div(extent, size), unit, size / unit, (extent - size) / unit};
        member->along[k] = var_position(root->vars, blocking.vars[k]);
    }
    finish_whole_member(group, member);
}

double count_blocks(const Group *group, int first) {
    double blocks = 1;
    for (int k = first; k < group->blocking.count; k++)
        blocks *= (double)group->grids[k].count;
    return blocks;
}

bool has_local(const Group *group, const Tensor *tensor) {
    EACH_MEMBER (member, group)
        if (member->node->stage->tensor == tensor && member->storage != STORES_WHOLE)
            return true;
    return false;
}

// Narrows the variable that moves a subscript of the store furthest, to what reaches `needed`.
static void invert_subscript(const Group *group, Member *member, const Index *subscript,
                             Span needed) {
    const Term *top = NULL;
    EACH (term, subscript->terms)
        top = !top || abs64(term->coefficient) > abs64(top->coefficient) ? term : top;
    if (!top || !top->atom->var || top->coefficient < 0 ||
        !index_is_linear_in(subscript, top->atom->var))
        return;
    int64_t step = top->coefficient;
    Interval rest = {subscript->range.min, subscript->range.max - step * top->atom->range.max};
    needed.range = (Interval){ceil_div(needed.range.min - rest.max, step),
                              floor_div(needed.range.max - rest.min, step)};
    if (divide_slopes(&needed, step))
        member->vars[var_position(member->node->vars, top->atom->var)] =
            within(group, needed, top->atom->var->extent);
}

bool is_cut_along(const Member *member, int k) {
    return member->storage == STORES_WHOLE && member->along[k] >= member->node->stage->vars.count;
}

bool is_cut(const Group *group, const Member *member) {
    for (int k = 0; k < group->blocking.count; k++)
        if (is_cut_along(member, k))
            return true;
    return false;
}

int first_cut(const Group *group) {
    for (int k = 0; k < group->blocking.count; k++)
        for (int m = 0; m < group->count; m++)
            if (is_cut_along(&group->members[m], k))
                return k;
    return -1;
}

static const Member *member_for(const Group *group, const StageNode *node) {
    EACH_MEMBER (member, group)
        if (member->node == node)
            return member;
    return NULL;
}

// Who reads a stage's tensor. The region runs where its root stands, and the stages that end the
// sums that it cuts come after it.
typedef struct {
    bool is_before, is_inside, is_after;
} Readership;

static Readership find_readership(const Group *group, const StageNode *node, Span *needed) {
    Tensor *tensor = node->stage->tensor;
    Readership readers = {.is_after = is_pinned(tensor)};
    EACH (reader, node->readers) {
        const Member *member = member_for(group, *reader);
        bool is_folded = member && is_cut(group, member);
        readers.is_before |= !member && *reader < group->members[0].node;
        readers.is_after |= !member || (is_folded && CONTAINS((*reader)->late_reads, tensor));
        if (!member || (is_folded && !CONTAINS((*reader)->term_reads, tensor)))
            continue;
        add_reads(group, member, tensor, needed, !readers.is_inside);
        readers.is_inside = true;
    }
    return readers;
}

// Widens `needed` to hold what the block copies out.
static bool add_copy(const Group *group, Member *member, Span *needed) {
    const Tensor *tensor = member->node->stage->tensor;
    if (!align_axes(group, tensor, member->along))
        return false;
    member->storage = COPIES_OUT;
    for (int axis = 0; axis < tensor->rank; axis++)
        member->copied[axis] = (Span){.range = {0, tensor->shape[axis] - 1}};
    cut_into_blocks(group, member->along, member->copied);
    for (int axis = 0; axis < tensor->rank; axis++)
        needed[axis] = span_hull(group, needed[axis], member->copied[axis], tensor->shape[axis]);
    return true;
}

bool add_member(Group *group, const StageNode *node) {
    if (node->sibling_obstacle || group->count == MAX_MEMBERS)
        return false;
    const Stage *stage = node->stage;
    Span needed[MAX_RANK];
    Readership readers = find_readership(group, node, needed);
    Member *member = start_member(group, node);
    if (readers.is_before)
        return false;
    if (!readers.is_inside) {
        bool is_aligned = align_vars(group, node, member->along);
        if (is_aligned)
            finish_whole_member(group, member);
        return is_aligned;
    }
    if (node->local_obstacle || (readers.is_after && !add_copy(group, member, needed)))
        return false;
    for (int axis = 0; axis < stage->store.count; axis++)
        invert_subscript(group, member, stage->store.items[axis], needed[axis]);
    for (int v = 0; v < stage->vars.count; v++)
        if (interval_is_empty(member->vars[v].range))
            return false;
    finish_member(group, member);
    return true;
}
