// Moves up to four neighbouring columns between vectors and memory, in one of two ways.
//  - A window: when the lanes lie close together, a few whole vectors cover them all, and shuffles
//    sort them out. A contiguous access is the case that needs one vector and no shuffle.
//  - Rows: each lane's piece is moved by itself, and the pieces are transposed in 128-bit chunks.
#include "codegen/emitter.h"

typedef struct {
    int count;
    int64_t starts[MAX_COLUMNS]; // of its vectors, from the base
    Interval span;               // of the elements that are wanted
} Window;

static bool is_scalar(const Emitter *e, const Access *access) {
    return !uses_lane(e, access->position);
}

Access describe_access(Emitter *e, const Tensor *tensor, const Index *position,
                       IndexList conditions, int columns) {
    const Index *uniform = uniform_part(e, position);
    Access access = {.tensor = tensor,
                     .position = position,
                     .columns = columns,
                     .mask = emit_mask(e, conditions),
                     .base = emit_pointer(e, tensor, uniform),
                     .base_range = uniform->range,
                     .has_offsets = true};
    for (int lane = 0; access.has_offsets && has_lane(live_lanes(e), lane); lane++) {
        LLVMValueRef offset = emit_lane_offset(e, position, lane);
        access.has_offsets = LLVMIsAConstantInt(offset) != NULL;
        access.offsets[lane] = access.has_offsets ? LLVMConstIntGetSExtValue(offset) : 0;
    }
    return access;
}

static bool is_inside(const Access *access, int64_t first, int64_t last) {
    return access->base_range.min + first >= 0 &&
           access->base_range.max + last < access->tensor->size;
}

static Interval offset_span(const Emitter *e, const Access *access) {
    Interval span = {INT64_MAX, INT64_MIN};
    for (int lane = 0; lane < e->lanes; lane++)
        if (has_lane(access->mask.lanes, lane))
            span = (Interval){min64(span.min, access->offsets[lane]),
                              max64(span.max, access->offsets[lane] + access->columns - 1)};
    return span;
}

static bool is_safe_without_tests(const Emitter *e, const Access *access) {
    Interval range = access->position->range, span = offset_span(e, access);
    if (access->has_offsets)
        return is_inside(access, span.min, span.max);
    return range.min >= 0 && range.max + access->columns <= access->tensor->size;
}

// It has no vectors if rows are the better way.
static Window find_window(const Emitter *e, const Access *access) {
    Window window = {.span = offset_span(e, access)};
    int64_t count = ceil_div(window.span.max - window.span.min + 1, e->lanes);
    int rows = __builtin_popcount(access->mask.lanes);
    if (!access->has_offsets || count > MAX_COLUMNS ||
        (count > 1 && (2 * count > rows || access->columns == MAX_COLUMNS)))
        return window;

    window.count = (int)count;
    for (int i = 0; i < count; i++)
        window.starts[i] = window.span.min + (int64_t)i * e->lanes;
    if (count > 1) // overlapping the one before it saves the last vector a mask
        window.starts[count - 1] = window.span.max + 1 - e->lanes;
    else if (access->columns == 1 && index_is_linear_in(access->position, e->lane) &&
             index_coefficient(access->position, e->lane) == 1)
        window.starts[0] = access->offsets[0];
    return window;
}

// Where an element is among the lanes of all the window's vectors.
static int place_in_window(const Emitter *e, const Window *window, int64_t offset) {
    int i = 0;
    while (offset >= window->starts[i] + e->lanes)
        i++;
    return i * e->lanes + (int)(offset - window->starts[i]);
}

// One vector of a window.
typedef struct {
    LaneSet wanted;
    bool is_shared;       // whether some element belongs to several lanes
    int picks[MAX_LANES]; // among the lanes of all the columns
} Pane;

static Pane find_pane(const Emitter *e, const Access *access, int64_t start) {
    Pane pane = {0};
    for (int lane = 0; lane < e->lanes; lane++)
        pane.picks[lane] = ANY_LANE;
    for (int lane = 0; lane < e->lanes; lane++)
        for (int column = 0; column < access->columns; column++) {
            int64_t place = access->offsets[lane] + column - start;
            if (!has_lane(access->mask.lanes, lane) || place < 0 || place >= e->lanes)
                continue;
            pane.is_shared |= has_lane(pane.wanted, (int)place);
            pane.wanted |= (LaneSet)1 << place;
            pane.picks[place] = column * e->lanes + lane;
        }
    return pane;
}

static LLVMValueRef pane_test(Emitter *e, const Access *access, const Pane *pane) {
    if (!access->mask.vector)
        return NULL;
    int picks[MAX_LANES];
    for (int lane = 0; lane < e->lanes; lane++)
        picks[lane] = has_lane(pane->wanted, lane) ? pane->picks[lane] % e->lanes : lane;
    return shuffle_test(e, access->mask.vector, picks);
}

static bool can_load_window(const Emitter *e, const Access *access, const Window *window) {
    for (int i = 0; access->mask.vector && i < window->count; i++)
        if (!e->target->has_masked_loads || find_pane(e, access, window->starts[i]).is_shared)
            return false;
    return window->count > 0;
}

static void load_window(Emitter *e, const Access *access, const Window *window,
                        LLVMValueRef *columns) {
    LLVMValueRef vectors[MAX_COLUMNS];
    for (int i = 0; i < window->count; i++) {
        int64_t first = window->starts[i], last = first + e->lanes - 1;
        Pane pane = find_pane(e, access, first);
        // What lies between two elements of a tensor is in it too.
        bool is_whole = !access->mask.vector &&
                        ((first >= window->span.min || access->base_range.min + first >= 0) &&
                         (last <= window->span.max || access->tensor->has_slack ||
                          access->base_range.max + last < access->tensor->size));
        LLVMValueRef address = source_if(e, access->mask.scalar, displace(e, access->base, first));
        vectors[i] =
            is_whole ? load_whole(e, e->vector, address)
                     : load_lanes(e, address, e->lanes, pane.wanted, pane_test(e, access, &pane));
    }
    for (int column = 0; column < access->columns; column++) {
        int picks[MAX_LANES];
        for (int lane = 0; lane < e->lanes; lane++)
            picks[lane] = has_lane(access->mask.lanes, lane)
                              ? place_in_window(e, window, access->offsets[lane] + column)
                              : ANY_LANE;
        columns[column] = permute(e, vectors, picks);
    }
}

static bool can_store_window(const Emitter *e, const Access *access, const Window *window) {
    int64_t elements = (int64_t)__builtin_popcount(access->mask.lanes) * access->columns;
    bool has_gaps = elements <= window->span.max - window->span.min;
    return window->count > 0 && (!has_gaps || e->target->has_mask_registers);
}

static void store_window(Emitter *e, const Access *access, const Window *window,
                         const LLVMValueRef *columns) {
    for (int i = 0; i < window->count; i++) {
        Pane pane = find_pane(e, access, window->starts[i]);
        if (!pane.wanted)
            continue;
        LLVMValueRef address = displace(e, access->base, window->starts[i]);
        address = destination_if(e, access->mask.scalar, address);
        LLVMValueRef vector = permute(e, columns, pane.picks);
        store_lanes(e, vector, address, pane.wanted, pane_test(e, access, &pane));
    }
}

// In each chunk, takes groups of `size` lanes from a and b in turn, from its low or high half.
static LLVMValueRef interleave(Emitter *e, LLVMValueRef a, LLVMValueRef b, int size, int half) {
    int chunk = chunk_lanes(e), picks[MAX_LANES];
    for (int lane = 0; lane < e->lanes; lane++) {
        int group = lane % chunk / size;
        picks[lane] = group % 2 * e->lanes + lane / chunk * chunk + half * chunk / 2 +
                      group / 2 * size + lane % size;
    }
    return shuffle(e, a, b, picks, e->lanes);
}

// Transposes the square that the vectors form in each chunk.
static void transpose_chunks(Emitter *e, LLVMValueRef *vectors) {
    int chunk = chunk_lanes(e);
    for (int size = 1; size < chunk; size *= 2) {
        LLVMValueRef mixed[MAX_COLUMNS];
        for (int i = 0; i < chunk; i++) {
            int first = size == 1 ? i / 2 * 2 : i / 2;
            mixed[i] = interleave(e, vectors[first], vectors[first + size], size, i % 2);
        }
        for (int i = 0; i < chunk; i++)
            vectors[i] = mixed[i];
    }
}

static LLVMValueRef row_test(Emitter *e, const Access *access, int lane) {
    const Mask *mask = &access->mask;
    return both(e, mask->scalar, mask->vector ? extract(e, mask->vector, lane) : NULL);
}

static LLVMValueRef row_address(Emitter *e, const Access *access, int lane) {
    return pointer_plus(e, access->base, emit_lane_offset(e, access->position, lane));
}

static LLVMValueRef row_source(Emitter *e, const Access *access, int lane) {
    LLVMValueRef address = row_address(e, access, lane);
    return source_if(e, row_test(e, access, lane), address);
}

// `count` chunks, from rows `lane`, `lane` + a chunk's lanes, and so on.
static LLVMValueRef load_chunks(Emitter *e, const Access *access, int lane, int count) {
    int chunk = chunk_lanes(e), picks[MAX_LANES];
    if (count > 1) {
        LLVMValueRef low = load_chunks(e, access, lane, count / 2);
        LLVMValueRef high = load_chunks(e, access, lane + count / 2 * chunk, count / 2);
        for (int i = 0; i < count * chunk; i++)
            picks[i] = i;
        return shuffle(e, low, high, picks, count * chunk);
    }
    if (!has_lane(access->mask.lanes, lane))
        return LLVMGetPoison(LLVMVectorType(e->element, (unsigned)chunk));
    int64_t first = access->offsets[lane];
    bool is_whole = access->has_offsets && is_inside(access, first, first + chunk - 1);
    return load_lanes(e, row_source(e, access, lane), chunk,
                      first_lanes(is_whole ? chunk : access->columns), NULL);
}

static void load_rows(Emitter *e, const Access *access, LLVMValueRef *columns) {
    if (access->columns > 1) {
        for (int i = 0; i < chunk_lanes(e); i++)
            columns[i] = load_chunks(e, access, i, e->lanes / chunk_lanes(e));
        transpose_chunks(e, columns);
        return;
    }
    columns[0] = LLVMGetPoison(e->vector);
    for (int lane = 0; lane < e->lanes; lane++)
        if (has_lane(access->mask.lanes, lane))
            columns[0] =
                insert(e, columns[0], load_whole(e, e->element, row_source(e, access, lane)), lane);
}

static void store_rows(Emitter *e, const Access *access, const LLVMValueRef *columns) {
    int chunk = chunk_lanes(e);
    LLVMValueRef rows[MAX_COLUMNS];
    for (int i = 0; i < MAX_COLUMNS; i++)
        rows[i] = i < access->columns ? columns[i] : LLVMGetPoison(e->vector);
    if (access->columns > 1)
        transpose_chunks(e, rows);

    for (int lane = 0; lane < e->lanes; lane++) {
        if (!has_lane(access->mask.lanes, lane))
            continue;
        LLVMValueRef address = row_address(e, access, lane);
        address = destination_if(e, row_test(e, access, lane), address);
        if (access->columns == 1)
            store_whole(e, extract(e, columns[0], lane), address);
        else
            store_lanes(e, slice(e, rows[lane % chunk], lane / chunk * chunk, chunk), address,
                        first_lanes(access->columns), NULL);
    }
}

// One element serves all the lanes, so it is loaded if any of them wants it.
static LLVMValueRef load_scalar(Emitter *e, const Access *access) {
    LLVMValueRef test = access->mask.vector;
    if (test)
        test = any_lane(e, both(e, test, constant_lanes(e, access->mask.lanes)));
    test = both(e, access->mask.scalar, test);
    return load_whole(e, e->element, source_if(e, test, row_address(e, access, 0)));
}

Mask load_columns(Emitter *e, Access access, LLVMValueRef *columns) {
    Mask pending = access.mask;
    if (access.mask.lanes == 0)
        return pending;
    // Choosing between addresses is cheaper than between vectors, so a scalar test stays.
    bool is_safe = is_safe_without_tests(e, &access);
    if (is_safe)
        access.mask.vector = NULL;
    pending.scalar = NULL;
    if (is_scalar(e, &access)) {
        columns[0] = load_scalar(e, &access);
        return pending;
    }
    Window window = find_window(e, &access);
    if (can_load_window(e, &access, &window))
        load_window(e, &access, &window, columns);
    else
        load_rows(e, &access, columns);
    if (!is_safe)
        pending.vector = NULL;
    return pending;
}

void store_columns(Emitter *e, Access access, const LLVMValueRef *columns) {
    if (access.mask.lanes == 0)
        return;
    if (is_scalar(e, &access)) {
        LLVMValueRef address = destination_if(e, access.mask.scalar, row_address(e, &access, 0));
        store_whole(e, lane_count(columns[0]) ? extract(e, columns[0], 0) : columns[0], address);
        return;
    }
    LLVMValueRef vectors[MAX_COLUMNS] = {0};
    for (int column = 0; column < access.columns; column++)
        vectors[column] = splat(e, columns[column]);
    Window window = find_window(e, &access);
    if (can_store_window(e, &access, &window))
        store_window(e, &access, &window, vectors);
    else
        store_rows(e, &access, vectors);
}
