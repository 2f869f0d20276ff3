// A pack is an ordinary stage that copies an operand into the order in which the loops read it.
//
// The loops write each variable in three digits: its block, its tile in the block and its place in
// the tile. Each digit becomes an axis of the pack, in the order of the loops. Where variables
// overlap in a subscript, as in h + r, their digits share one axis, so that nothing is repeated.
#include "ir/simplify.h"
#include "passes/analysis.h"
#include "passes/lower/lower.h"

// How deep in the nest a digit changes.
enum {
    REGION_BLOCKS = -200,
    STREAMS = -100,
    BLOCK_LOOPS = 0,
    TILE_LOOPS = 100,
    UNROLLED_STEPS = 200,
    SHARED_STEPS = 300,
    OUTPUTS = 400,
    LANES = 500
};

typedef struct {
    int depth;
    int64_t extent;
    const Index *reading; // its value, in the reader's variables
    const Var *var;       // of the pack's stage
} PackAxis;

typedef struct {
    Context *context;
    const Nest *nest;
    const Schedule *schedule;
    const Index *const *block;
    bool is_ahead;
    VarSet streams; // the variables whose places in a tile lie furthest apart
    LIST(PackAxis) axes;
} Packer;

static int position_in(const Packer *packer, const int *order, int var) {
    return list_position(order, packer->nest->vars.count, sizeof var, &var);
}

static const Index *tile_digit(const Packer *packer, int v) {
    Context *context = packer->context;
    const Index *tile = index_div(context, index_var(context, packer->nest->vars.items[v]),
                                  packer->schedule->tile[v]);
    return index_add_scaled(context, tile, packer->block[v], -tiles_per_block(packer->schedule, v));
}

static void find_digits(const Packer *packer, int v, PackAxis digits[3]) {
    Context *context = packer->context;
    const Schedule *schedule = packer->schedule;
    const Index *value = index_var(context, packer->nest->vars.items[v]);
    int position = position_in(packer, schedule->order, v);
    int inner_depth = v == schedule->vector         ? LANES
                      : has_var(packer->streams, v) ? STREAMS + v
                      : v < packer->nest->outputs   ? OUTPUTS + position
                      : v == schedule->shared       ? SHARED_STEPS
                                                    : UNROLLED_STEPS + v;
    int64_t tile = schedule->tile[v];

    digits[0] = (PackAxis){.depth = BLOCK_LOOPS + position_in(packer, packer->nest->block_order, v),
                           .extent = block_count(packer->nest, schedule, v),
                           .reading = packer->block[v]};
    digits[1] = (PackAxis){.depth = TILE_LOOPS + position,
                           .extent = tiles_per_block(schedule, v),
                           .reading = tile_digit(packer, v)};
    digits[2] = (PackAxis){
        .depth = inner_depth,
        .extent = tile,
        .reading = index_add_scaled(context, value, index_div(context, value, tile), -tile)};
}

// Returns the axis's variable.
static const Index *add_axis(Packer *packer, PackAxis axis, const char *name) {
    if (axis.extent == 1)
        return index_constant(packer->context, 0);
    axis.var = var_new(packer->context, name, axis.extent, 0);
    PUSH(packer->context, packer->axes, axis);
    return index_var(packer->context, axis.var);
}

// Makes axes of the variable's first `own_digits`, and adds the rest, times `factor`, to `window`.
// Returns the part of the variable that is not in the window, as the pack's stage sees it.
static const Index *add_var(Packer *packer, int v, int own_digits, int64_t factor, PackAxis *window,
                            int64_t *window_start) {
    Context *context = packer->context;
    PackAxis digits[3];
    find_digits(packer, v, digits);
    int64_t weights[] = {packer->schedule->block[v], packer->schedule->tile[v], 1};
    const Index *value = index_constant(context, 0);
    for (int d = 0; d < 3; d++) {
        int64_t step = factor * weights[d];
        if (d == 0 && !packer->is_ahead) {
            value = index_scale(context, digits[d].reading, weights[d]);
        } else if (d < own_digits) {
            const char *name = format(context, "%s%d", packer->nest->vars.items[v]->name, 2 - d);
            value = index_add_scaled(context, value, add_axis(packer, digits[d], name), weights[d]);
        } else if (digits[d].extent > 1) {
            // Unless it holds the lanes or a tile's halo, a window lies where its loops are. Its
            // unrolled steps then read a few long runs, not many short ones.
            if (digits[d].depth < UNROLLED_STEPS || own_digits > 0 || v == packer->schedule->vector)
                window->depth = (int)max64(window->depth, digits[d].depth);
            window->extent += abs64(step) * (digits[d].extent - 1);
            window->reading = index_add_scaled(context, window->reading, digits[d].reading, step);
            *window_start += min64(step, 0) * (digits[d].extent - 1);
        }
    }
    return value;
}

// Makes the axes, and returns the subscripts of the element that the pack's stage copies.
static IndexList add_axes(Packer *packer, const Access *access) {
    Context *context = packer->context;
    const Nest *nest = packer->nest;
    VarSet haloed = haloed_vars(nest, packer->schedule, access);
    Substitution source = {.context = context};
    EACH_VAR (v, access->uses & ~access->windowed)
        bind(&source, nest->vars.items[v], add_var(packer, v, 3, 0, NULL, NULL));

    IndexList subscripts = {0};
    EACH (subscript, padded_load(access->operand)->indices) {
        PackAxis window = {
            .depth = TILE_LOOPS - 1, .extent = 1, .reading = index_constant(context, 0)};
        int64_t start = 0;
        Window overlap = window_of(nest, *subscript);
        EACH_VAR (v, overlap.vars) {
            int64_t factor = index_coefficient(*subscript, nest->vars.items[v]) / overlap.step;
            bind(&source, nest->vars.items[v],
                 add_var(packer, v, has_var(haloed, v) ? 2 : 0, factor, &window, &start));
        }
        window.reading = index_offset(context, window.reading, -start);
        const Index *within = index_offset(context, add_axis(packer, window, "window"), start);
        PUSH(
            context, subscripts,
            index_add_scaled(context, substitute_index(&source, *subscript), within, overlap.step));
    }
    return subscripts;
}

// Prefetching the next panel is spread evenly over the tiles that read this one.
static void plan_prefetch(const Packer *packer, const Access *access, Pack *pack) {
    Context *context = packer->context;
    const Nest *nest = packer->nest;
    const Index *turn = index_constant(context, 0);
    int64_t turns = prefetch_turns(nest, packer->schedule, access), panel = 1, step_size = 1;
    if (turns == 0)
        return;
    int depth = 0;
    for (int i = 0; i < nest->outputs; i++) {
        int v = packer->schedule->order[i];
        int64_t tiles = tiles_per_block(packer->schedule, v);
        if (has_var(access->uses, v) || tiles == 1)
            continue;
        depth = depth ? depth : TILE_LOOPS + i;
        turn = index_add_scaled(context, tile_digit(packer, v), turn, tiles);
    }
    EACH (axis, packer->axes) {
        panel *= axis->depth > depth ? axis->extent : 1;
        step_size *= axis->depth >= UNROLLED_STEPS ? axis->extent : 1;
    }
    int64_t share = ceil_div(step_size, turns);
    pack->prefetch_lines = (int)ceil_div(share * access->element_bytes, CACHE_LINE_BYTES);
    pack->prefetch =
        index_add_scaled(context, index_constant(context, panel), turn, panel / step_size * share);
    EACH (axis, packer->axes) {
        int64_t stride = index_coefficient(pack->stage->store.items[0], axis->var);
        if (axis->depth < UNROLLED_STEPS)
            pack->prefetch =
                index_add_scaled(context, pack->prefetch, axis->reading,
                                 axis->depth < depth ? stride : stride / step_size * share);
    }
}

// The operand's guard, less what the pack has made needless.
static IndexList remaining_conditions(const Nest *nest, const Schedule *schedule,
                                      const Access *access) {
    IndexList remaining = {0};
    if (access->operand->op == OP_GUARD)
        EACH (index, access->operand->indices)
            EACH (condition, nest->conditions)
                if (condition->index == *index && !is_packed_away(nest, schedule, condition))
                    PUSH(nest->context, remaining, *index);
    return remaining;
}

Pack make_pack(const Lowering *lowering, const Access *access) {
    Context *context = lowering->context;
    const Nest *nest = lowering->nest;
    const Schedule *schedule = lowering->schedule;
    Packer packer = {.context = context,
                     .nest = nest,
                     .schedule = schedule,
                     .block = lowering->block,
                     .is_ahead = packing_of(nest, schedule, access) == PACK_AHEAD};
    count_streams(nest, schedule, access, &packer.streams);
    const Value *source = value_load(context, access->tensor, add_axes(&packer, access));
    VarList blocks = packer.is_ahead ? block_vars_in(nest, access) : (VarList){0};
    EACH (var, blocks)
        PUSH(context, packer.axes, {REGION_BLOCKS, (*var)->extent, index_var(context, *var), *var});
    const Value *zero = value_constant(context, source->type, 0);
    const Value *fill = access->operand->op == OP_GUARD ? access->operand->args[1] : zero;
    SORT_BY(context, packer.axes, axis, axis->depth);

    Stage *stage = NEW(context, Stage);
    const Index *written = index_constant(context, 0), *read = written;
    EACH (axis, packer.axes) {
        PUSH(context, stage->vars, axis->var);
        written = index_add_scaled(context, index_var(context, axis->var), written, axis->extent);
        read = index_add_scaled(context, axis->reading, read, axis->extent);
    }
    int64_t size = written->range.max + 1;
    stage->tensor = tensor_new(context, format(context, "%s_packed", access->tensor->name),
                               access->tensor->type, &size, 1);
    stage->tensor->is_constant = packer.is_ahead && access->tensor->is_constant;
    stage->tensor->has_slack = true;
    PUSH(context, stage->store, written);
    stage->value = value_guard(context, load_bounds(context, source), source,
                               can_pack_fill(access) ? fill : zero);

    const Value *load = value_load(context, stage->tensor, LIST_OF(IndexList, &read, 1));
    Pack pack = {
        .stage = stage,
        .operand = value_guard(context, remaining_conditions(nest, schedule, access), load, fill)};
    plan_prefetch(&packer, access, &pack);
    return pack;
}
