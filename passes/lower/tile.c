// Unrolls one tile. Each of its points is the stage's value with constants put for the variables;
// values are interned, so loads that come out equal are done once, and guards that come out
// constant disappear.
#include "ir/simplify.h"
#include "passes/analysis.h"
#include "passes/lower/lower.h"

typedef struct {
    int16_t offset[MAX_VARS]; // from the tile's base
} TilePoint;

typedef LIST(TilePoint) TilePoints;

static int64_t step_of(const Lowering *lowering, int v) {
    return step_along(lowering->nest, lowering->schedule, v);
}

// The points that differ from `start` in the chosen variables.
static TilePoints list_points(const Lowering *lowering, TilePoint start, VarSet chosen,
                              const int64_t *size) {
    TilePoints points = {.capacity = 1};
    for (int v = 0; v < lowering->nest->vars.count; v++)
        points.capacity *= has_var(chosen, v) ? (int)ceil_div(size[v], step_of(lowering, v)) : 1;
    points.items = NEW_ARRAY(lowering->context, TilePoint, points.capacity);
    for (int v = 0; v >= 0;) {
        PUSH(lowering->context, points, start);
        for (v = lowering->nest->vars.count - 1; v >= 0; v--) {
            if (!has_var(chosen, v))
                continue;
            start.offset[v] = (int16_t)(start.offset[v] + step_of(lowering, v));
            if (start.offset[v] < size[v])
                break;
            start.offset[v] = 0;
        }
    }
    return points;
}

// A vector along the reduction gives each of its unrolled copies a sum of its own.
static VarSet summed_apart(const Lowering *lowering) {
    return output_vars(lowering->nest) | only_var(lowering->schedule->vector);
}

static int register_of(const Lowering *lowering, const TilePoint *point) {
    int64_t number = 0;
    for (int v = lowering->nest->vars.count - 1; v >= 0; v--)
        if (has_var(summed_apart(lowering), v))
            number =
                (number * lowering->schedule->tile[v] + point->offset[v]) / step_of(lowering, v);
    return (int)number;
}

int count_sums(const Lowering *lowering) {
    int64_t count = 1;
    for (int v = 0; v < lowering->nest->outputs; v++)
        count *= lowering->schedule->tile[v] / step_of(lowering, v);
    return (int)count;
}

static const Var *lanes_of(const Lowering *lowering, int64_t count) {
    if (!lowering->lanes[count])
        lowering->lanes[count] = var_new(lowering->context, "lane", count, 0);
    return lowering->lanes[count];
}

static const Var *all_lanes(const Lowering *lowering) {
    return lanes_of(lowering, lowering->nest->lanes);
}

// A statement's lanes, and the variable that they run along.
typedef struct {
    const Var *lane; // NULL for scalars
    int along;
} Lanes;

// None where the variable's loop is not open, and if there are no vectors.
static Lanes lanes_at(const Lowering *lowering, const TilePoint *point, int v) {
    if (v < 0 || !lowering->base[v] || lowering->nest->lanes == 1)
        return (Lanes){0};
    return (Lanes){
        lanes_of(lowering, min64(lowering->size[v] - point->offset[v], lowering->nest->lanes)), v};
}

// Good until the next point: a tile has too many for each to have a substitution of its own.
static Substitution *at_point(const Lowering *lowering, const TilePoint *point, Lanes lanes) {
    Context *context = lowering->context;
    Substitution *substitution = &lowering->planner->at_point;
    substitution->context = context;
    substitution->facts = lowering->facts;
    map_clear(&substitution->indices);
    map_clear(&substitution->values);
    map_clear(&substitution->data);
    for (int v = 0; v < lowering->nest->vars.count; v++) {
        if (!lowering->base[v])
            continue;
        const Index *value = index_offset(context, lowering->base[v], point->offset[v]);
        if (lanes.lane && v == lanes.along)
            value = index_add(context, value, index_var(context, lanes.lane));
        bind(substitution, lowering->vars[v], value);
    }
    return substitution;
}

const Value *register_value(const Lowering *lowering, int number) {
    ElementType type = lowering->nest->type;
    return value_cast(
        lowering->context, type,
        value_make(lowering->context,
                   (Value){.op = OP_REGISTER, .type = type, .constant.integer = number}));
}

static void assign(Lowering *lowering, Block *out, int number, const Value *value,
                   const Var *lane) {
    lowering->function->registers = (int)max64(lowering->function->registers, number + 1);
    value = value_cast(lowering->context, lowering->nest->type, value);
    add_statement(
        lowering->context, out,
        (Statement){.kind = STATEMENT_ASSIGN, .target = number, .value = value, .lane = lane});
}

static const Value *combine(const Lowering *lowering, int number, const Value *value) {
    return value_reduce_step(lowering->context, lowering->nest->reduction->reducer,
                             register_value(lowering, number), value);
}

// One for each register that holds a sum.
static TilePoints list_sums(const Lowering *lowering) {
    int64_t size[MAX_VARS];
    for (int v = 0; v < lowering->nest->vars.count; v++)
        size[v] = v < lowering->nest->outputs ? lowering->size[v] : lowering->schedule->tile[v];
    return list_points(lowering, (TilePoint){0}, summed_apart(lowering), size);
}

void start_tile(Lowering *lowering, Block *out) {
    TilePoints points = list_sums(lowering);
    EACH (point, points)
        assign(lowering, out, register_of(lowering, point), lowering->identity,
               all_lanes(lowering));
}

// Where the loop at this depth keeps a sum: past the tile's registers, and those of outer loops.
static int register_aside(const Lowering *lowering, TilePoints sums, int depth, int number) {
    int count = register_of(lowering, &sums.items[sums.count - 1]) + 1;
    return number + count * (1 + depth - lowering->nest->outputs);
}

void set_sums_aside(Lowering *lowering, int depth, Block *out) {
    TilePoints points = list_sums(lowering);
    EACH (point, points) {
        int number = register_of(lowering, point);
        assign(lowering, out, register_aside(lowering, points, depth, number),
               register_value(lowering, number), all_lanes(lowering));
    }
    start_tile(lowering, out);
}

void add_sums_back(Lowering *lowering, int depth, Block *out) {
    TilePoints points = list_sums(lowering);
    EACH (point, points) {
        int number = register_of(lowering, point);
        const Value *aside =
            register_value(lowering, register_aside(lowering, points, depth, number));
        assign(lowering, out, number, combine(lowering, number, aside), all_lanes(lowering));
    }
}

static void reduce_point(Lowering *lowering, const TilePoint *point, Block *out) {
    Lanes lanes = lanes_at(lowering, point, lowering->schedule->vector);
    Substitution *substitution = at_point(lowering, point, lanes);
    IndexList undecided;
    if (!substitute_conditions(substitution, lowering->live, &undecided))
        return;
    int number = register_of(lowering, point);
    const Value *term = substitute_value(substitution, lowering->term);
    // Nested guards with one fill are one, but for a load's mask.
    while (term->op == OP_GUARD && term->args[0]->op == OP_GUARD &&
           term->args[1] == term->args[0]->args[1] && !padded_load(term->args[0])) {
        IndexList both = LIST_OF(IndexList, term->indices.items, term->indices.count);
        PUSH_ALL(lowering->context, both, term->args[0]->indices);
        term = value_guard(lowering->context, both, term->args[0]->args[0], term->args[1]);
    }
    // A product is rounded alike in every tile, with a guard or without.
    bool masks_update = term->op == OP_GUARD && term->args[1] == lowering->identity &&
                        term->args[0]->op != OP_LOAD &&
                        (lowering->nest->target->has_mask_registers || term->args[0]->op == OP_MUL);
    const Value *updated = combine(lowering, number, masks_update ? term->args[0] : term);
    if (masks_update)
        updated = value_guard(lowering->context, term->indices, updated,
                              register_value(lowering, number));
    assign(lowering, out, number, updated, lanes.lane);
}

static int64_t offset_in(const Access *access, const TilePoint *point) {
    int64_t offset = 0;
    EACH (v, access->by_stride)
        offset += point->offset[*v] * access->stride[*v];
    return offset;
}

// Points that use the same load of the streamed operand come together, so that it is soon dead.
static void order_points(const Lowering *lowering, TilePoints points) {
    const Access *streamed = streamed_access(lowering->nest, lowering->schedule);
    if (streamed)
        SORT_BY(lowering->context, points, point, offset_in(streamed, point));
}

static void prefetch_packs(const Lowering *lowering, Block *out) {
    Context *context = lowering->context;
    EACH (pack, lowering->packs) {
        if (!pack->prefetch)
            continue;
        Substitution *substitution = at_point(lowering, &(TilePoint){0}, (Lanes){0});
        const Index *position = substitute_index(substitution, pack->prefetch);
        Tensor *tensor = pack->stage->tensor;
        int64_t line = CACHE_LINE_BYTES / type_size(tensor->type);
        for (int i = 0; i < pack->prefetch_lines; i++)
            add_prefetch(context, out, tensor, index_offset(context, position, i * line));
    }
}

// Each line that the points will read of those rows, once.
static void prefetch_rows(const Lowering *lowering, TilePoints points, Block *out) {
    Map fetched = {0};
    EACH (load, lowering->later_rows)
        EACH (point, points) {
            Tensor *tensor = (*load)->tensor;
            int bytes = point->offset[lowering->schedule->vector] * type_size(tensor->type);
            if (bytes % CACHE_LINE_BYTES != 0)
                continue;
            const Index *position =
                substitute_index(at_point(lowering, point, (Lanes){0}), (*load)->indices.items[0]);
            if (map_add(lowering->context, &fetched, position))
                add_prefetch(lowering->context, out, tensor, position);
        }
}

void reduce_tile(Lowering *lowering, Block *out) {
    int shared = lowering->schedule->shared;
    VarSet together = summed_apart(lowering) | (shared >= 0 ? only_var(shared) : 0);
    prefetch_packs(lowering, out);
    TilePoints steps = list_points(lowering, (TilePoint){0}, ~together, lowering->size);
    EACH (step, steps) {
        if (out->count > 0 && out->items[out->count - 1]->kind == STATEMENT_ASSIGN)
            add_statement(lowering->context, out, (Statement){.kind = STATEMENT_FENCE});
        TilePoints points = list_points(lowering, *step, together, lowering->size);
        prefetch_rows(lowering, points, out);
        order_points(lowering, points);
        EACH (point, points)
            reduce_point(lowering, point, out);
    }
}

// Adds up the unrolled copies of a vector along the reduction, pairwise.
static void add_up_copies(Lowering *lowering, const TilePoint *point, Block *out) {
    int vector = lowering->schedule->vector, first = register_of(lowering, point),
        apart = count_sums(lowering);
    int copies = vector < lowering->nest->outputs
                     ? 1
                     : (int)(lowering->schedule->tile[vector] / lowering->nest->lanes);
    for (int gap = 1; gap < copies; gap *= 2)
        for (int copy = 0; copy + gap < copies; copy += 2 * gap) {
            const Value *other = register_value(lowering, first + (copy + gap) * apart);
            assign(lowering, out, first + copy * apart,
                   combine(lowering, first + copy * apart, other), all_lanes(lowering));
        }
}

static const Index *partial_position(const Lowering *lowering, const TilePoint *point) {
    Context *context = lowering->context;
    const Index *tile = index_constant(context, 0);
    for (int i = 0; i < lowering->nest->outputs; i++) {
        int v = lowering->schedule->order[i];
        tile = index_add_scaled(context, tile_in_block(lowering, v), tile,
                                tiles_per_block(lowering->schedule, v));
    }
    const Index *vector = index_offset(context, index_scale(context, tile, count_sums(lowering)),
                                       register_of(lowering, point));
    return index_add_scaled(context, index_var(context, all_lanes(lowering)), vector,
                            lowering->nest->lanes);
}

// Each block of the reduction starts from nothing and adds what came before, which also keeps long
// sums accurate. Returns the block that runs after the last.
static Block *carry_partials(Lowering *lowering, TilePoints points, Block *out) {
    Context *context = lowering->context;
    const Index *progress = index_constant(context, 0);
    for (int v = lowering->nest->outputs; v < lowering->nest->vars.count; v++)
        progress = index_add(context, progress, lowering->block[v]);
    IndexList is_later = {0}, is_last = {0};
    PUSH(context, is_later, condition_at_least(context, progress, 1));
    PUSH(context, is_last, condition_at_least(context, progress, progress->range.max));

    Block *later = add_if(context, out, is_later);
    Statement *choice =
        add_statement(context, out, (Statement){.kind = STATEMENT_IF, .conditions = is_last});
    EACH (point, points) {
        int number = register_of(lowering, point);
        const Index *position = partial_position(lowering, point);
        const Value *earlier =
            value_load(context, lowering->partials, LIST_OF(IndexList, &position, 1));
        assign(lowering, later, number, combine(lowering, number, earlier), all_lanes(lowering));
        add_statement(context, &choice->otherwise,
                      (Statement){.kind = STATEMENT_STORE,
                                  .tensor = lowering->partials,
                                  .position = position,
                                  .value = register_value(lowering, number),
                                  .lane = all_lanes(lowering)});
    }
    return &choice->body;
}

// Tells what uses the value, which has that range already, that it may stay in short lanes.
static const Value *with_range(Context *context, const Value *value, Interval range) {
    if (value->range.min < range.min)
        value = value_binary(context, OP_MAX, value,
                             value_constant(context, TYPE_I32, (double)range.min));
    return value_binary(context, OP_MIN, value,
                        value_constant(context, TYPE_I32, (double)range.max));
}

// Takes out the conditions that keep a scatter's labels in range. They seldom fail, so a branch
// costs less than choosing the addresses.
static IndexList take_label_bounds(Context *context, Statement *store) {
    IndexList bounds = {0}, others = {0};
    EACH (condition, store->conditions) {
        bool is_bound = false;
        EACH (term, store->position->terms)
            is_bound |= term->atom->has_data && (*condition)->terms.count == 1 &&
                        (*condition)->terms.items[0].atom == term->atom;
        is_bound &= !store->lane || !index_uses(*condition, store->lane);
        PUSH(context, *(is_bound ? &bounds : &others), *condition);
    }
    store->conditions = others;
    return bounds;
}

// The sums of `count` points along a variable from `offset` on, as the rows of one vector that has
// room for `rows`. Each sum's lanes are combined in the order of OP_FOLD.
static const Value *fold_rows(const Lowering *lowering, TilePoint point, int v, int count,
                              int rows) {
    if (rows == 1)
        return register_value(lowering, register_of(lowering, &point));
    int half = rows / 2;
    const Value *first = fold_rows(lowering, point, v, (int)min64(count, half), half);
    point.offset[v] = (int16_t)(point.offset[v] + half);
    return value_make(
        lowering->context,
        (Value){.op = OP_FOLD_ROWS,
                .reducer = lowering->nest->reduction->reducer,
                .constant.integer = lowering->nest->lanes / half,
                .args = {first, count > half ? fold_rows(lowering, point, v, count - half, half)
                                             : first}});
}

static const Value *sum_at(const Lowering *lowering, const TilePoint *point, Lanes lanes) {
    const Nest *nest = lowering->nest;
    const Value *sum = register_value(lowering, register_of(lowering, point));
    if (!lanes.lane)
        sum =
            value_make(nest->context,
                       (Value){.op = OP_FOLD, .reducer = nest->reduction->reducer, .args = {sum}});
    else if (lanes.along != lowering->schedule->vector)
        sum = fold_rows(lowering, *point, lanes.along, (int)lanes.lane->extent, nest->lanes);
    return nest->type == compute_type(nest->type)
               ? sum
               : with_range(nest->context, sum, nest->reduction->range);
}

// `stored` maps loads to what the tile has stored there, which a recurrence takes from registers.
static void store_point(const Lowering *lowering, const TilePoint *point, Map *stored, Block *out) {
    Context *context = lowering->context;
    const Stage *stage = lowering->nest->stage;
    int folded = folded_var(lowering->nest, lowering->schedule);
    if (folded >= 0 && point->offset[folded] % lowering->nest->lanes != 0)
        return;
    Lanes lanes = lanes_at(lowering, point, folded >= 0 ? folded : lowering->schedule->vector);
    Statement store = {.kind = STATEMENT_STORE,
                       .tensor = stage->tensor,
                       .target =
                           streams_stores(lowering->nest, lowering->schedule) ? PAST_CACHES : 0,
                       .lane = lanes.lane};
    Substitution *substitution = at_point(lowering, point, lanes);
    if (!substitute_conditions(substitution, lowering->domain, &store.conditions))
        return;
    if (lowering->nest->reduction)
        bind_value(substitution, register_value(lowering, 0), sum_at(lowering, point, lanes));
    store.position = substitute_index(substitution, lowering->position);
    store.value = substitute_value(substitution, lowering->result);
    if (stage->is_in_order) {
        store.value = replace_values(context, stored, store.value);
        map_put(context, stored,
                value_load(context, store.tensor, LIST_OF(IndexList, &store.position, 1)),
                store.value);
    }
    if (stage->is_scatter) {
        out = add_if(context, out, take_label_bounds(context, &store));
        const Value *so_far =
            value_load(context, store.tensor, LIST_OF(IndexList, &store.position, 1));
        so_far = value_guard(context, store.conditions, so_far,
                             value_constant(context, so_far->type, 0));
        store.value = value_reduce_step(context, stage->combiner, so_far, store.value);
    }
    add_statement(context, out, store);
    if (stage->is_scatter) // the next point may be the same element
        add_statement(context, out, (Statement){.kind = STATEMENT_FENCE});
}

void finish_tile(Lowering *lowering, Block *out) {
    TilePoints points =
        list_points(lowering, (TilePoint){0}, output_vars(lowering->nest), lowering->size);
    if (lowering->nest->reduction)
        EACH (point, points)
            add_up_copies(lowering, point, out);
    else
        prefetch_rows(lowering, points, out);
    if (lowering->partials)
        out = carry_partials(lowering, points, out);
    Map stored = {0};
    EACH (point, points)
        store_point(lowering, point, &stored, out);
    if (lowering->nest->stage->is_in_order)
        add_statement(lowering->context, out, (Statement){.kind = STATEMENT_FENCE});
}
