#include "driver/schedule/stage.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "passes/schedule/search.h"

// These bound the time that compiling takes.
enum {
    MAX_TILE_POINTS = 16384,  // values in a tile, with a vector as one
    MAX_TILE_VECTORS = 128,   // those that it accumulates or stores
    MAX_INSTRUCTIONS = 20000, // unless the search's own schedule comes near that
};

typedef struct {
    Field stage;
    const Nest *nest;
    ChoiceNames vars;
    Choices *choices;
} StageReader;

static Field size_field(const StageReader *self, const char *key, int var) {
    return field_member(field_member(self->stage, key), self->vars.items[var]);
}

// These describe the stage, and so can only be checked.
static void check_description(const StageReader *self) {
    const Nest *nest = self->nest;
    check_keys(field_member(self->stage, "extents"), self->vars, "variable");
    for (int v = 0; v < self->vars.count; v++) {
        Field extent = size_field(self, "extents", v);
        if (extent.json)
            field_integer(extent, nest->extent[v], nest->extent[v]);
    }
    Field lanes = field_member(self->stage, "lanes");
    if (lanes.json)
        field_integer(lanes, nest->lanes, nest->lanes);
}

static void read_sizes(const StageReader *self, const char *key, int64_t *sizes) {
    check_keys(field_member(self->stage, key), self->vars, "variable");
    for (int v = 0; v < self->vars.count; v++) {
        Field size = size_field(self, key, v);
        sizes[v] = size.json ? field_integer(size, 1, MAX_ELEMENTS) : 0;
    }
}

static void read_shared(const StageReader *self) {
    Field shared = field_member(self->stage, "shared");
    self->choices->has_shared = shared.json != NULL;
    self->choices->fixed.shared = -1;
    if (!shared.json || cJSON_IsNull(shared.json))
        return;
    self->choices->fixed.shared = field_choice(shared, self->vars, "variable");
    if (self->choices->fixed.shared < self->nest->outputs)
        REFUSE_FIELD(shared, "this must be a variable of the reduction, or null");
}

// Whether the other choices let the lanes run along a variable. If it `must`, they are refused.
static bool allows_vector(const StageReader *self, int var, bool must) {
    const Schedule *fixed = &self->choices->fixed;
    int lanes = self->nest->lanes;
    const char *key = fixed->tile[var] % lanes                                     ? "tile"
                      : !is_whole_tiles(self->nest, var, fixed->block[var], lanes) ? "block"
                                                                                   : NULL;
    if (must && key)
        REFUSE_FIELD(size_field(self, key, var),
                     "along the vector, this must be a multiple of its %d lanes", lanes);
    if (must && fixed->shared == var)
        REFUSE_FIELD(field_member(self->stage, "shared"), "this cannot be the vector's variable");
    bool is_scalar = has_var(scalar_vars(self->nest), var);
    if (must && is_scalar)
        REFUSE_FIELD(field_member(self->stage, "vector"),
                     "lanes along this variable could write the same element");
    return !key && fixed->shared != var && !is_scalar;
}

static void read_vector(const StageReader *self) {
    Field field = field_member(self->stage, "vector");
    bool is_open = !field.json || (self->vars.count == 0 && cJSON_IsNull(field.json));
    int vector = is_open ? -1 : field_choice(field, self->vars, "variable");
    // Only a vector's tile can reach past the end of its variable.
    for (int v = 0; v < self->vars.count; v++) {
        int64_t tile = self->choices->fixed.tile[v], extent = self->nest->extent[v];
        vector = vector < 0 && tile > extent ? v : vector;
        int64_t most = v == vector ? round_up(extent, self->nest->lanes) : extent;
        if (tile > most)
            field_integer(size_field(self, "tile", v), 1, most);
    }
    for (int v = 0; v < self->vars.count; v++)
        if ((vector >= 0 && v != vector) || !allows_vector(self, v, v == vector))
            self->choices->not_vector |= only_var(v);
    if (self->vars.count > 0 && count_vars(self->choices->not_vector) == self->vars.count)
        REFUSE_FIELD(field, "no variable is left whose tile and block are multiples of %d lanes",
                     self->nest->lanes);
}

static void read_order(const StageReader *self) {
    Field order = field_member(self->stage, "order");
    FieldList items = field_items(order);
    self->choices->has_order = order.json != NULL;
    if (order.json && items.count != self->vars.count)
        REFUSE_FIELD(order, "this must list each of the stage's %d variables", self->vars.count);
    VarSet listed = 0;
    for (int i = 0; i < items.count; i++) {
        int v = self->choices->fixed.order[i] =
            field_choice(items.items[i], self->vars, "variable");
        if (has_var(listed, v))
            REFUSE_FIELD(items.items[i], "%s is listed twice", self->vars.items[v]);
        if ((i < self->nest->outputs) != (v < self->nest->outputs))
            REFUSE_FIELD(items.items[i], "the output's variables come before the reduction's");
        listed |= only_var(v);
    }
}

static void read_packs(const StageReader *self) {
    Field packs = field_member(self->stage, "pack");
    ChoiceNames names = name_packs(self->nest);
    check_keys(packs, names, "packable operand");
    for (int a = 0; a < names.count; a++) {
        Field pack = names.items[a] ? field_member(packs, names.items[a]) : (Field){0};
        self->choices->has_packing[a] = pack.json != NULL;
        if (!pack.json)
            continue;
        Packing packing = (Packing)field_choice(pack, name_packings(), "packing");
        if (packing == PACK_AHEAD && !self->nest->accesses.items[a].can_pack_ahead)
            REFUSE_FIELD(pack, "this operand changes from one block or step to the next, so it can "
                               "only be packed in_block");
        self->choices->fixed.packing[a] = packing;
    }
}

// `tile` is 0 where it is not chosen yet, and the lanes may run along any one of `vectors`.
static void check_tile(const StageReader *self, const int64_t *tile, VarSet vectors) {
    const Nest *nest = self->nest;
    double points = 1, accumulators = 1;
    int lanes = nest->lanes;
    for (int v = 0; v < self->vars.count; v++) {
        int64_t size = max64(tile[v], 1);
        if (has_var(vectors, v) && tile[v]) {
            size /= lanes;
            lanes = 1;
        }
        points *= (double)size;
        accumulators *= v < nest->outputs || vectors == only_var(v) ? (double)size : 1;
    }
    if (points > MAX_TILE_POINTS || accumulators > MAX_TILE_VECTORS)
        REFUSE_FIELD(field_member(self->stage, "tile"),
                     "a tile may hold %d vectors of results and unroll %d of terms, not %g and %g",
                     MAX_TILE_VECTORS, MAX_TILE_POINTS, accumulators, points);
}

static void check_schedule(const StageReader *self, const Schedule *schedule, Candidates searched) {
    const Nest *nest = self->nest;
    if (schedule->vector < 0)
        return;
    int uneven = find_uneven_block(nest, schedule);
    if (uneven >= 0)
        REFUSE_FIELD(size_field(self, "block", uneven),
                     "this must be a multiple of the tile, %" PRId64 ", or the extent, %" PRId64,
                     schedule->tile[uneven], nest->extent[uneven]);
    check_tile(self, schedule->tile, only_var(schedule->vector));
    double instructions = tile_instructions(nest, schedule);
    double most =
        fmax(MAX_INSTRUCTIONS, 4 * tile_instructions(searched.nest, searched.schedules.items));
    if (instructions > most)
        REFUSE_FIELD(field_member(self->stage, "tile"),
                     "this makes about %.0f instructions, past the limit of %.0f", instructions,
                     most);
    if (!has_short_chains(nest, schedule))
        REFUSE_FIELD(field_member(self->stage, "block"),
                     "the sum would lose accuracy, with too many terms in a block or too many "
                     "blocks; leave out the blocks of the reduction");
}

Candidates follow_stage(Field stage, const Nest *nest, Candidates searched) {
    Choices *choices = NEW(stage.context, Choices);
    Nest *steered = duplicate(stage.context, nest, 1, sizeof *nest);
    steered->choices = choices;
    StageReader reader = {stage, steered, name_vars(nest->context, nest->vars), choices};
    check_description(&reader);
    read_sizes(&reader, "tile", choices->fixed.tile);
    read_sizes(&reader, "block", choices->fixed.block);
    for (int v = 0; v < nest->vars.count; v++)
        if (choices->fixed.block[v] && is_unblocked(nest, v))
            field_integer(size_field(&reader, "block", v), nest->extent[v], MAX_ELEMENTS);
    read_shared(&reader);
    read_vector(&reader);
    read_order(&reader);
    read_packs(&reader);
    // A schedule does not say how a constant that kernels share is laid out.
    if (strcmp(nest->variant, searched.nest->variant) == 0)
        memcpy(choices->is_streamed, searched.nest->choices->is_streamed,
               sizeof choices->is_streamed);
    choices->has_prefetch = field_member(stage, "prefetch").json != NULL;
    choices->fixed.prefetches = field_flag(field_member(stage, "prefetch"));
    Field workers = field_member(stage, "threads");
    choices->fixed.workers = workers.json ? (int)field_integer(workers, 1, nest->threads) : 0;

    check_tile(&reader, choices->fixed.tile, ~choices->not_vector);
    Candidates found = {steered, find_schedules(steered)};
    check_schedule(&reader, found.schedules.items, searched);
    return found;
}
