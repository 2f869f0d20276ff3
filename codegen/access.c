// Moves some neighbouring columns between vectors and memory, in one of three ways.
//  - A cover: when the lanes lie close together, a few whole vectors cover them all, and shuffles
//    sort them out. A contiguous access is the case that needs one vector and no shuffle.
//  - Rows: each lane's piece is moved by itself, and the pieces are transposed in subvectors.
//  - A gather instruction, for one column of rows that data chooses.
#include "codegen/emitter.h"

enum { MAX_COVER = 4 }; // vectors

typedef struct {
    int count;
    int64_t starts[MAX_COVER]; // of its vectors, from the base
    Interval span;             // of the elements that are wanted
} Cover;

static bool is_scalar(const Emitter *e, const VectorAccess *access) {
    return !uses_lane(e, access->position);
}

VectorAccess describe_access(Emitter *e, const Tensor *tensor, const Index *position,
                             IndexList conditions, int columns) {
    const Index *uniform = uniform_part(e, position);
    VectorAccess access = {.tensor = tensor,
                           .element = stored_type(e, tensor->type),
                           .position = position,
                           .columns = columns,
                           .mask = emit_mask(e, conditions),
                           .base = emit_pointer(e, tensor, uniform),
                           .base_range = uniform->range,
                           .has_offsets = true};
    EACH (term, position->terms)
        access.has_offsets &= !term->atom->has_data || !atom_uses_lane(e, term->atom);
    for (int lane = 0; access.has_offsets && has_lane(live_lanes(e), lane); lane++) {
        LLVMValueRef offset = emit_lane_offset(e, position, lane);
        access.has_offsets = LLVMIsAConstantInt(offset) != NULL;
        access.offsets[lane] = access.has_offsets ? LLVMConstIntGetSExtValue(offset) : 0;
    }
    return access;
}

static bool is_inside(const VectorAccess *access, int64_t first, int64_t last) {
    return access->base_range.min + first >= 0 &&
           access->base_range.max + last < access->tensor->size;
}

static Interval offset_span(const Emitter *e, const VectorAccess *access) {
    Interval span = {INT64_MAX, INT64_MIN};
    for (int lane = 0; lane < e->lanes; lane++)
        if (has_lane(access->mask.lanes, lane))
            span = (Interval){min64(span.min, access->offsets[lane]),
                              max64(span.max, access->offsets[lane] + access->columns - 1)};
    return span;
}

static bool is_safe_without_tests(const Emitter *e, const VectorAccess *access) {
    Interval range = access->position->range, span = offset_span(e, access);
    if (access->has_offsets)
        return is_inside(access, span.min, span.max);
    return range.min >= 0 && range.max + access->columns <= access->tensor->size;
}

// The whole vectors that hold every wanted element; none if moving rows is the better way.
static Cover find_cover(const Emitter *e, const VectorAccess *access) {
    Cover cover = {.span = offset_span(e, access)};
    int64_t count = ceil_div(cover.span.max - cover.span.min + 1, e->lanes);
    int rows = count_lanes(access->mask.lanes);
    bool fills_rows = access->columns >= MAX_COVER &&
                      access->columns * bytes_of(access->element) >= SUBVECTOR_BYTES;
    if (!access->has_offsets || count > MAX_COVER ||
        (count > 1 && (2 * count > rows || fills_rows)))
        return cover;

    cover.count = (int)count;
    for (int i = 0; i < count; i++)
        cover.starts[i] = cover.span.min + (int64_t)i * e->lanes;
    if (count > 1) // overlapping the one before it saves the last vector a mask
        cover.starts[count - 1] = cover.span.max + 1 - e->lanes;
    else if (access->columns == 1 && index_is_linear_in(access->position, e->lane) &&
             index_coefficient(access->position, e->lane) == 1)
        cover.starts[0] = access->offsets[0];
    return cover;
}

// Where an element is among the lanes of all the cover's vectors.
static int place_in_cover(const Emitter *e, const Cover *cover, int64_t offset) {
    int i = 0;
    while (offset >= cover->starts[i] + e->lanes)
        i++;
    return i * e->lanes + (int)(offset - cover->starts[i]);
}

// What each lane of one of a cover's vectors holds.
typedef struct {
    LaneSet wanted;
    bool is_shared;       // whether some element belongs to several lanes
    int picks[MAX_LANES]; // among the lanes of all the columns
} LaneMap;

static LaneMap map_lanes(const Emitter *e, const VectorAccess *access, int64_t start) {
    LaneMap map = {0};
    for (int lane = 0; lane < e->lanes; lane++)
        map.picks[lane] = ANY_LANE;
    for (int lane = 0; lane < e->lanes; lane++)
        for (int column = 0; column < access->columns; column++) {
            int64_t place = access->offsets[lane] + column - start;
            if (!has_lane(access->mask.lanes, lane) || place < 0 || place >= e->lanes)
                continue;
            map.is_shared |= has_lane(map.wanted, (int)place);
            map.wanted |= (LaneSet)1 << place;
            map.picks[place] = column * e->lanes + lane;
        }
    return map;
}

static LLVMValueRef mapped_test(Emitter *e, const VectorAccess *access, const LaneMap *map) {
    if (!access->mask.vector)
        return NULL;
    int picks[MAX_LANES];
    for (int lane = 0; lane < e->lanes; lane++)
        picks[lane] = has_lane(map->wanted, lane) ? map->picks[lane] % e->lanes : lane;
    return shuffle_test(e, access->mask.vector, picks);
}

static bool can_load_cover(const Emitter *e, const VectorAccess *access, const Cover *cover) {
    for (int i = 0; access->mask.vector && i < cover->count; i++)
        if (!can_mask_loads(e, access->element) || map_lanes(e, access, cover->starts[i]).is_shared)
            return false;
    return cover->count > 0;
}

static void load_cover(Emitter *e, const VectorAccess *access, const Cover *cover,
                       LLVMValueRef *columns) {
    LLVMValueRef vectors[MAX_COVER];
    for (int i = 0; i < cover->count; i++) {
        int64_t first = cover->starts[i], last = first + e->lanes - 1;
        LaneMap map = map_lanes(e, access, first);
        int64_t slack =
            access->tensor->has_slack ? CACHE_LINE_BYTES / type_size(access->tensor->type) : 0;
        // What lies between two elements of a tensor is in it too.
        bool is_whole = !access->mask.vector &&
                        ((first >= cover->span.min || access->base_range.min + first >= 0) &&
                         (last <= cover->span.max + slack ||
                          access->base_range.max + last < access->tensor->size + slack));
        LLVMValueRef address = source_if(e, access->element, access->mask.scalar,
                                         displace(e, access->element, access->base, first));
        vectors[i] = is_whole ? load_whole(e, vector_of(e, access->element), address)
                              : load_lanes(e, access->element, address, e->lanes, map.wanted,
                                           mapped_test(e, access, &map));
    }
    for (int column = 0; column < access->columns; column++) {
        int picks[MAX_LANES];
        for (int lane = 0; lane < e->lanes; lane++)
            picks[lane] = has_lane(access->mask.lanes, lane)
                              ? place_in_cover(e, cover, access->offsets[lane] + column)
                              : ANY_LANE;
        columns[column] = permute(e, vectors, picks);
    }
}

static bool can_store_cover(const Emitter *e, const VectorAccess *access, const Cover *cover) {
    int64_t elements = (int64_t)count_lanes(access->mask.lanes) * access->columns;
    bool has_gaps = elements <= cover->span.max - cover->span.min;
    return cover->count > 0 && (!has_gaps || e->target->has_mask_registers);
}

static void store_cover(Emitter *e, const VectorAccess *access, const Cover *cover,
                        const LLVMValueRef *columns) {
    for (int i = 0; i < cover->count; i++) {
        LaneMap map = map_lanes(e, access, cover->starts[i]);
        if (!map.wanted)
            continue;
        LLVMValueRef address = displace(e, access->element, access->base, cover->starts[i]);
        address = destination_if(e, access->element, access->mask.scalar, address);
        LLVMValueRef vector = permute(e, columns, map.picks);
        store_lanes(e, vector, address, map.wanted, mapped_test(e, access, &map));
    }
}

// Narrow elements take a shorter one if that holds all the columns.
static int subvector_of(const Emitter *e, const VectorAccess *access) {
    int subvector = subvector_lanes(bytes_of(access->element), e->lanes);
    while (subvector > 4 && subvector >= 2 * access->columns)
        subvector /= 2;
    return subvector;
}

// In each subvector, takes groups of `size` lanes from a and b in turn, from its low or high half.
static LLVMValueRef interleave(Emitter *e, LLVMValueRef a, LLVMValueRef b, int subvector, int size,
                               int half) {
    int picks[MAX_LANES];
    for (int lane = 0; lane < e->lanes; lane++) {
        int group = lane % subvector / size;
        picks[lane] = group % 2 * e->lanes + lane / subvector * subvector + half * subvector / 2 +
                      group / 2 * size + lane % size;
    }
    return shuffle(e, a, b, picks, e->lanes);
}

// Transposes the square that the vectors form in each subvector.
static void transpose_subvectors(Emitter *e, LLVMValueRef *vectors, int subvector) {
    for (int size = 1; size < subvector; size *= 2) {
        LLVMValueRef mixed[MAX_COLUMNS];
        for (int i = 0; i < subvector; i++) {
            int first = i - i % (2 * size) + i % (2 * size) / 2;
            mixed[i] = interleave(e, vectors[first], vectors[first + size], subvector, size, i % 2);
        }
        for (int i = 0; i < subvector; i++)
            vectors[i] = mixed[i];
    }
}

static LLVMValueRef row_test(Emitter *e, const VectorAccess *access, int lane) {
    const Mask *mask = &access->mask;
    return both(e, mask->scalar, mask->vector ? extract(e, mask->vector, lane) : NULL);
}

static LLVMValueRef row_address(Emitter *e, const VectorAccess *access, int lane) {
    return pointer_plus(e, access->element, access->base,
                        emit_lane_offset(e, access->position, lane));
}

static LLVMValueRef row_source(Emitter *e, const VectorAccess *access, int lane) {
    LLVMValueRef address = row_address(e, access, lane);
    return source_if(e, access->element, row_test(e, access, lane), address);
}

// `count` subvectors, from rows `lane`, `lane` + a subvector's lanes, and so on.
static LLVMValueRef load_subvectors(Emitter *e, const VectorAccess *access, int lane, int count) {
    int subvector = subvector_of(e, access);
    if (count > 1) {
        LLVMValueRef low = load_subvectors(e, access, lane, count / 2);
        return concatenate(e, low,
                           load_subvectors(e, access, lane + count / 2 * subvector, count / 2));
    }
    if (!has_lane(access->mask.lanes, lane))
        return LLVMGetPoison(LLVMVectorType(access->element, (unsigned)subvector));
    int64_t first = access->offsets[lane];
    bool is_whole = access->has_offsets && is_inside(access, first, first + subvector - 1);
    return load_lanes(e, access->element, row_source(e, access, lane), subvector,
                      first_lanes(is_whole ? subvector : access->columns), NULL);
}

static bool can_gather(const Emitter *e, const VectorAccess *access) {
    return e->target->has_mask_registers && !access->has_offsets && access->position->has_data &&
           access->columns == 1 && bytes_of(access->element) >= 4;
}

static LLVMValueRef gather(Emitter *e, const VectorAccess *access) {
    const Mask *mask = &access->mask;
    LLVMValueRef offsets =
        emit_lane_offsets(e, access->position, integer_type_for(e, access->position));
    LLVMValueRef addresses =
        LLVMBuildGEP2(e->builder, access->element, access->base, &offsets, 1, "");
    return gather_lanes(e, access->element, addresses, mask->lanes,
                        both(e, mask->vector, mask->scalar ? splat(e, mask->scalar) : NULL));
}

static void load_rows(Emitter *e, const VectorAccess *access, LLVMValueRef *columns) {
    if (access->columns > 1) {
        int subvector = subvector_of(e, access);
        for (int i = 0; i < subvector; i++)
            columns[i] = load_subvectors(e, access, i, e->lanes / subvector);
        transpose_subvectors(e, columns, subvector);
        return;
    }
    columns[0] = LLVMGetPoison(vector_of(e, access->element));
    for (int lane = 0; lane < e->lanes; lane++)
        if (has_lane(access->mask.lanes, lane))
            columns[0] = insert(e, columns[0],
                                load_whole(e, access->element, row_source(e, access, lane)), lane);
}

static void store_rows(Emitter *e, const VectorAccess *access, const LLVMValueRef *columns) {
    int subvector = subvector_of(e, access);
    LLVMValueRef rows[MAX_COLUMNS];
    for (int i = 0; i < MAX_COLUMNS; i++)
        rows[i] = i < access->columns ? columns[i] : LLVMGetPoison(vector_of(e, access->element));
    if (access->columns > 1)
        transpose_subvectors(e, rows, subvector);

    for (int lane = 0; lane < e->lanes; lane++) {
        if (!has_lane(access->mask.lanes, lane))
            continue;
        LLVMValueRef address = row_address(e, access, lane);
        address = destination_if(e, access->element, row_test(e, access, lane), address);
        if (access->columns == 1)
            store_whole(e, extract(e, columns[0], lane), address);
        else
            store_lanes(e,
                        slice(e, rows[lane % subvector], lane / subvector * subvector, subvector),
                        address, first_lanes(access->columns), NULL);
    }
}

// One element serves all the lanes, so it is loaded if any of them wants it.
static LLVMValueRef load_scalar(Emitter *e, const VectorAccess *access) {
    LLVMValueRef test = access->mask.vector;
    if (test)
        test = any_lane(e, both(e, test, constant_lanes(e, access->mask.lanes)));
    test = both(e, access->mask.scalar, test);
    return load_whole(e, access->element,
                      source_if(e, access->element, test, row_address(e, access, 0)));
}

Mask load_columns(Emitter *e, VectorAccess access, LLVMValueRef *columns) {
    Mask pending = access.mask;
    if (access.mask.lanes == 0)
        return pending;
    // Choosing between addresses is cheaper than between vectors, so a scalar test stays.
    bool is_safe = is_safe_without_tests(e, &access);
    // A gather takes as long as it has lanes to fetch.
    is_safe &= !can_gather(e, &access);
    if (is_safe)
        access.mask.vector = NULL;
    pending.scalar = NULL;
    if (is_scalar(e, &access)) {
        columns[0] = load_scalar(e, &access);
        return pending;
    }
    Cover cover = find_cover(e, &access);
    if (can_load_cover(e, &access, &cover))
        load_cover(e, &access, &cover, columns);
    else if (can_gather(e, &access))
        columns[0] = gather(e, &access);
    else
        load_rows(e, &access, columns);
    if (!is_safe)
        pending.vector = NULL;
    return pending;
}

void store_columns(Emitter *e, VectorAccess access, const LLVMValueRef *columns) {
    if (access.mask.lanes == 0)
        return;
    if (is_scalar(e, &access)) {
        LLVMValueRef address =
            destination_if(e, access.element, access.mask.scalar, row_address(e, &access, 0));
        store_whole(e, lane_count(columns[0]) ? extract(e, columns[0], 0) : columns[0], address);
        return;
    }
    LLVMValueRef vectors[MAX_COLUMNS] = {0};
    for (int column = 0; column < access.columns; column++)
        vectors[column] = splat(e, columns[column]);
    Cover cover = find_cover(e, &access);
    if (can_store_cover(e, &access, &cover))
        store_cover(e, &access, &cover, vectors);
    else
        store_rows(e, &access, vectors);
}
