// Turns each member of a group into a stage that does its part of one block.
#include "ir/simplify.h"
#include "passes/analysis.h"
#include "passes/region/group.h"
#include "passes/rewrites.h"
#include "passes/substitute.h"

// Where a tensor's elements are while their block lasts.
typedef struct {
    Tensor *tensor;
    const Index *start[MAX_RANK]; // the subscripts of its first element, in the whole tensor
    int order[MAX_RANK];          // which axis of that each of its own is
} Local;

typedef struct {
    const Program *program;
    Context *context;
    const Group *group;
    Region *region;
    const Index *number[MAX_BLOCKED], *origin[MAX_BLOCKED]; // of the block
    const Index *turn[MAX_BLOCKED]; // its number within one part of the sums
    const Var *part;                // NULL if the sums have only one
    int first_cut;
    StageList starts, folds; // which come before the region, and after it
    Map locals;              // from whole tensors
} Rewriter;

static const Index *start_of(const Rewriter *rewriter, Span span) {
    const Index *start = index_constant(rewriter->context, span.range.min);
    for (int k = 0; k < rewriter->group->blocking.count; k++)
        start = index_add_scaled(rewriter->context, start, rewriter->origin[k], span.slope[k]);
    return start;
}

// Long rows begin on cache lines, and do not all fall in the same sets.
static int64_t padded_row(int64_t length, ElementType type) {
    enum { LONG_ROW = 4, ALIASING_LINES = 16 };
    int64_t line = CACHE_LINE_BYTES / type_size(type), lines = ceil_div(length, line);
    return lines <= LONG_ROW ? length : (lines + (lines % ALIASING_LINES == 0)) * line;
}

static bool is_read_as_data(Context *context, const StageNode *node) {
    EACH (reader, node->readers)
        EACH (load, (*reader)->loads)
            if ((*load)->tensor == node->stage->tensor &&
                data_contains(context, stage_root(context, (*reader)->stage), *load))
                return true;
    return false;
}

static void add_local(Rewriter *rewriter, const Member *member) {
    Context *context = rewriter->context;
    const Tensor *whole = member->node->stage->tensor;
    Local *local = NEW(context, Local);
    int moved = -1, rank = 0, innermost = rewriter->group->blocking.count - 1;
    for (int axis = 0; axis < whole->rank; axis++) {
        local->start[axis] = start_of(rewriter, member->written[axis]);
        if (rewriter->region->choice->is_transposed && member->written[axis].slope[innermost] != 0)
            moved = axis;
    }
    for (int axis = 0; axis < whole->rank; axis++)
        if (axis != moved)
            local->order[rank++] = axis;
    if (moved >= 0)
        local->order[rank++] = moved;
    int64_t shape[MAX_RANK], rows = 1;
    for (int i = 0; i < rank; i++) {
        shape[i] = interval_length(member->written[local->order[i]].range);
        if (i == rank - 1 && rows > 1)
            shape[i] = padded_row(shape[i], whole->type);
        rows *= shape[i];
    }
    local->tensor = tensor_new(context, whole->name, whole->type, shape, rank);
    // A halo beyond the tensor's edge holds anything, so subscripts from there must be clamped.
    local->tensor->range =
        whole->range && is_read_as_data(context, member->node) ? NULL : whole->range;
    local->tensor->label = whole->label;
    local->tensor->place = whole->place;
    local->tensor->is_local = local->tensor->has_slack = true;
    map_put(context, &rewriter->locals, whole, local);
    PUSH(context, rewriter->region->locals, local->tensor);
}

static IndexList local_subscripts(Context *context, const Local *local, IndexList subscripts) {
    IndexList moved = {0};
    for (const int *axis = local->order; axis < local->order + subscripts.count; axis++)
        PUSH(context, moved,
             simplify_index(context,
                            index_sub(context, subscripts.items[*axis], local->start[*axis])));
    return moved;
}

static const Value *load_local(Context *context, const Value *load, const void *locals) {
    const Local *local = map_get(locals, load->tensor);
    return local
               ? value_load(context, local->tensor, local_subscripts(context, local, load->indices))
               : load;
}

// The last block has moved back, and leaves out what the one before it has done.
static void skip_overlap(const Rewriter *rewriter, int k, const Index *within,
                         IndexList *conditions) {
    Context *context = rewriter->context;
    Grid grid = rewriter->group->grids[k];
    int64_t overlap = ((grid.count - 1) * grid.step - grid.last) * grid.unit;
    const Index *is_last = index_div(context, rewriter->number[k], grid.count - 1);
    if (overlap > 0)
        PUSH(context, *conditions, index_add_scaled(context, within, is_last, -overlap));
}

// Leaves a stage with the member's variables only their values in one block.
static Stage *narrow_stage(const Rewriter *rewriter, const Member *member, const Stage *original) {
    Context *context = rewriter->context;
    const StageNode *node = member->node;
    Substitution substitution = {.context = context};
    IndexList bounds[2] = {0}; // on the outputs, and on the terms
    for (int v = 0; v < node->vars.count; v++) {
        const Var *var = node->vars.items[v];
        Span span = member->vars[v];
        const Var *part = var_new(context, var->name, interval_length(span.range), 0);
        const Index *index = index_add(context, start_of(rewriter, span), index_var(context, part));
        rebind(&substitution, var, index, LIST_OF(VarList, &part, 1));
        IndexList *conditions = &bounds[v >= node->stage->vars.count];
        conditions_add_range(context, conditions, index, 0, var->extent);
        for (int k = 0; k < rewriter->group->blocking.count && member->storage == STORES_WHOLE; k++)
            if (member->along[k] == v)
                skip_overlap(rewriter, k, index_var(context, part), conditions);
    }
    Stage *stage = duplicate(context, original, 1, sizeof *stage);
    substitute_stage(&substitution, stage);
    PUSH_ALL(context, stage->domain, bounds[0]);
    const Value *reduction = find_reduction(context, stage->value);
    if (reduction) {
        const Value *term =
            value_guard(context, bounds[1], reduction->args[0], value_identity(context, reduction));
        stage->value =
            replace_value(context, stage->value, reduction,
                          value_reduce(context, reduction->reducer, reduction->vars, term));
    }
    return stage;
}

// The same, with locals in the place of their tensors.
static Stage *in_block(const Rewriter *rewriter, const Member *member, const Stage *original) {
    Context *context = rewriter->context;
    Stage *stage = narrow_stage(rewriter, member, original);
    replace_loads(context, stage, load_local, &rewriter->locals);
    if (member->storage != STORES_WHOLE) {
        const Local *local = map_get(&rewriter->locals, stage->tensor);
        stage->tensor = local->tensor;
        stage->store = local_subscripts(context, local, stage->store);
    }
    return stage;
}

// Stores the block's share of a local in the whole tensor.
static Stage *copy_out(const Rewriter *rewriter, const Member *member) {
    Context *context = rewriter->context;
    const Stage *source = member->node->stage;
    Tensor *whole = source->tensor;
    VarList vars = {0};
    for (int axis = 0; axis < whole->rank; axis++) {
        const Var *var = index_as_var(source->store.items[axis]);
        PUSH(context, vars, var_new(context, var ? var->name : "i", whole->shape[axis], 0));
    }
    IndexList element = index_each_var(context, vars);
    Stage copy = {.tensor = whole,
                  .vars = vars,
                  .store = element,
                  .value = value_load(context, whole, element)};
    Member *copier = duplicate(context, member, 1, sizeof *member);
    copier->node = &(StageNode){.stage = &copy, .vars = vars};
    copier->storage = STORES_WHOLE;
    memcpy(copier->vars, member->copied, sizeof member->copied);
    return in_block(rewriter, copier, &copy);
}

// Makes `stage` compute its reduction alone, in parts if there are any, and returns the stage that
// folds those and does the rest.
static Stage *split_off_fold(const Rewriter *rewriter, const StageNode *node, bool has_parts,
                             Stage *stage) {
    Context *context = rewriter->context;
    VarList part = {0}, vars = {0};
    if (has_parts)
        PUSH(context, part, var_new(context, rewriter->part->name, rewriter->part->extent, 0));
    PUSH_ALL(context, vars, part);
    PUSH_ALL(context, vars, node->stage->vars);
    Stage *partial = stage_of_part(rewriter->program, node->stage->tensor, vars, node->reduction);
    partial->tensor->label = tensor_title(node->stage->tensor);
    Stage *fold = duplicate(context, node->stage, 1, sizeof *fold);
    const Value *all = value_reduce(context, node->reduction->reducer, part,
                                    value_load(context, partial->tensor, partial->store));
    fold->value = replace_value(context, fold->value, node->reduction, all);
    *stage = (Stage){.tensor = partial->tensor,
                     .vars = node->stage->vars,
                     .store = partial->store,
                     .domain = node->stage->domain,
                     .value = node->reduction};
    if (has_parts)
        stage->store.items[0] = index_var(context, rewriter->part);
    return fold;
}

// Sets all that `sums` adds to, for when no one block is the first to reach them all.
static Stage *start_sums(const Rewriter *rewriter, const Stage *sums, bool has_parts) {
    Context *context = rewriter->context;
    Stage *start = duplicate(context, sums, 1, sizeof *start);
    start->value = value_identity(context, sums->value);
    start->vars = (VarList){0};
    if (has_parts)
        PUSH(context, start->vars, rewriter->part);
    PUSH_ALL(context, start->vars, sums->vars);
    return start;
}

// Where blocks cut a reduction, each but the first of a part adds to what those before it left.
static Stage *accumulate(Rewriter *rewriter, const Member *member) {
    Context *context = rewriter->context;
    const Value *reduction = member->node->reduction;
    Stage whole = *member->node->stage;
    bool has_parts = rewriter->part && is_cut_along(member, rewriter->first_cut);
    if (has_parts || whole.value != reduction || whole.tensor->type != reduction->type)
        PUSH(context, rewriter->folds, split_off_fold(rewriter, member->node, has_parts, &whole));
    Stage *stage = in_block(rewriter, member, &whole);
    const Index *is_later = index_constant(context, -1);
    for (int k = 0; k < rewriter->group->blocking.count; k++)
        if (is_cut_along(member, k))
            is_later = index_add(context, is_later, rewriter->turn[k]);
    if (member->slides)
        PUSH(context, rewriter->starts, start_sums(rewriter, &whole, has_parts));
    else if (index_is_constant(is_later))
        return stage;
    const Value *so_far = value_guard(context, LIST_OF(IndexList, &is_later, !member->slides),
                                      value_load(context, stage->tensor, stage->store),
                                      value_identity(context, reduction));
    stage->value = value_binary(context, reduction->reducer, so_far, stage->value);
    return stage;
}

static void look_ahead(const Rewriter *rewriter, Tensor *tensor, const Span *axes) {
    int last = rewriter->group->blocking.count - 1;
    int64_t stride = 1, advance = 0;
    Lookahead ahead = {.tensor = tensor, .start = index_constant(rewriter->context, 0)};
    for (int axis = tensor->rank - 1; axis >= 0; stride *= tensor->shape[axis--]) {
        ahead.start = index_add_scaled(rewriter->context, ahead.start,
                                       start_of(rewriter, axes[axis]), stride);
        advance += axes[axis].slope[last] * rewriter->group->grids[last].step * stride;
        ahead.shape[ahead.rank] = interval_length(axes[axis].range);
        ahead.strides[ahead.rank++] = stride;
    }
    if (last == rewriter->first_cut && rewriter->part && rewriter->region->serial > 0)
        advance *= rewriter->part->extent;
    ahead.start = index_offset(rewriter->context, ahead.start, advance);
    if (advance != 0)
        PUSH(rewriter->context, rewriter->region->lookaheads, ahead);
}

// A constant is left out, since its readers may have packs of it.
static void add_lookaheads(const Rewriter *rewriter) {
    const Group *group = rewriter->group;
    Map seen = {0};
    for (int m = 0; m < group->count; m++)
        EACH (load, group->members[m].node->loads) {
            Tensor *tensor = (*load)->tensor;
            if (tensor->is_constant || map_get(&rewriter->locals, tensor) ||
                any_has_data((*load)->indices) || !map_add(rewriter->context, &seen, tensor))
                continue;
            Span axes[MAX_RANK];
            for (int reader = m; reader < group->count; reader++)
                add_reads(group, &group->members[reader], tensor, axes, reader == m);
            look_ahead(rewriter, tensor, axes);
        }
    EACH_MEMBER (member, group)
        if (member->storage != KEEPS_LOCAL && !is_cut(group, member))
            look_ahead(rewriter, member->node->stage->tensor,
                       member->storage == COPIES_OUT ? member->copied : member->written);
}

// 0, if there would be nothing to count.
static const Index *add_counter(const Rewriter *rewriter, int k, const char *role, int64_t extent) {
    Context *context = rewriter->context;
    if (extent == 1)
        return index_constant(context, 0);
    const Var *var =
        var_new(context, format(context, "%s_%s", rewriter->group->blocking.vars[k]->name, role),
                extent, 0);
    PUSH(context, rewriter->region->blocks, var);
    return index_var(context, var);
}

// Workers share the blocks up to the first variable that cuts a sum, and the parts of that one. The
// blocks are dealt to the parts in turn, which shares out a triangle evenly.
static void number_blocks(Rewriter *rewriter) {
    Context *context = rewriter->context;
    Region *region = rewriter->region;
    for (int k = 0; k < rewriter->group->blocking.count; k++) {
        Grid grid = rewriter->group->grids[k];
        int64_t parts = grid.count;
        if (rewriter->first_cut >= 0 && k > rewriter->first_cut)
            parts = 1;
        else if (k == rewriter->first_cut && region->choice->parts > 0)
            parts = even_parts(grid.count, region->choice->parts);
        const Index *part = add_counter(rewriter, k, "region", parts);
        rewriter->part = k == rewriter->first_cut ? index_as_var(part) : rewriter->part;
        rewriter->turn[k] = add_counter(rewriter, k, "turn", grid.count / parts);
        region->serial += grid.count > parts;
        rewriter->number[k] = index_add_scaled(context, part, rewriter->turn[k], parts);
        const Index *start = index_scale(context, rewriter->number[k], grid.step);
        rewriter->origin[k] = index_min(context, start, index_constant(context, grid.last));
    }
}

static Stage *enter_region(const Rewriter *rewriter, Stage *stage) {
    stage->region = rewriter->region;
    simplify_stage(rewriter->program, stage);
    order_stage(rewriter->context, stage);
    return stage;
}

StageList rewrite_group(const Program *program, const Group *group, Region *region) {
    Context *context = program->context;
    Rewriter rewriter = {.program = program,
                         .context = context,
                         .group = group,
                         .region = region,
                         .first_cut = first_cut(group)};
    number_blocks(&rewriter);
    StageList stages = {0};
    for (int m = group->count - 1; m >= 0; m--) {
        const Member *member = &group->members[m];
        if (member->storage != STORES_WHOLE)
            add_local(&rewriter, member);
        Stage *stage = is_cut(group, member) ? accumulate(&rewriter, member)
                                             : in_block(&rewriter, member, member->node->stage);
        PUSH(context, stages, enter_region(&rewriter, stage));
        if (m > 0 && is_cut(group, member))
            PUSH_ALL(context, region->late_reads, member->node->late_reads);
        if (member->storage == COPIES_OUT)
            PUSH(context, stages, enter_region(&rewriter, copy_out(&rewriter, member)));
    }
    region->root = stages.items[stages.count - 1];
    if (region->choice->prefetches)
        add_lookaheads(&rewriter);
    StageList all = rewriter.starts;
    PUSH_ALL(context, all, stages);
    PUSH_ALL(context, all, rewriter.folds);
    return all;
}
