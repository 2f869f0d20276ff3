// A block would wait for memory at its start, and then leave it idle. So it prefetches what the
// next one will touch, in the order in which that lies, a few lines at a time and evenly over its
// steps. The members of a region each do a share of this.
#include <math.h>

#include "ir/simplify.h"
#include "passes/lower/lower.h"

enum { FEW_LINES = 8, MAX_LINES = 48 }; // at one place in the code

// The same elements as a box whose first axis is a run of lines.
static Lookahead in_lines(Lookahead box) {
    int64_t line = CACHE_LINE_BYTES / type_size(box.tensor->type), run = 1;
    int64_t offsets = box.start->constant;
    EACH (term, box.start->terms)
        offsets |= term->coefficient;
    Lookahead lines = {box.tensor, box.start, 1, .strides = {line}};
    for (int axis = 0; axis < box.rank && lines.rank < MAX_VARS; axis++) {
        if (lines.rank == 1 && box.strides[axis] < run + line) {
            run += (box.shape[axis] - 1) * box.strides[axis];
        } else if (box.shape[axis] > 1) {
            lines.shape[lines.rank] = box.shape[axis];
            offsets |= lines.strides[lines.rank++] = box.strides[axis];
        }
    }
    lines.shape[0] = ceil_div(run + (offsets % line == 0 ? 0 : line - 1), line);
    return lines;
}

// The number of the current block, counting only the loops from `first` to `end` in their order.
static const Index *block_number(const Lowering *lowering, int first, int end) {
    const int *order = lowering->nest->block_order;
    const Index *number = index_constant(lowering->context, 0);
    for (int i = first; i < end; i++)
        number = index_add_scaled(lowering->context, lowering->block[order[i]], number,
                                  block_count(lowering->nest, lowering->schedule, order[i]));
    return simplify_index(lowering->context, number);
}

// An access stays the same for so many `blocks` in a row, which share the prefetching of its next
// part.
static void look_ahead(Lowering *lowering, const Access *access, int64_t blocks) {
    Context *context = lowering->context;
    const Nest *nest = lowering->nest;
    const Schedule *schedule = lowering->schedule;
    const int *order = nest->block_order;
    int64_t counts[MAX_VARS];
    int outer = nest->vars.count;
    for (int i = 0; i < outer; i++)
        counts[i] = block_count(nest, schedule, order[i]);
    for (int64_t inner = 1; inner < blocks;)
        inner *= counts[--outer];
    IndexList next = index_unflatten(
        context, index_offset(context, block_number(lowering, 0, outer), 1), counts, outer);
    Substitution corner = {.context = context};
    Lookahead box = {.tensor = access->tensor};
    for (int i = 0; i < nest->vars.count; i++) {
        int v = order[i];
        const Index *first = i < outer && counts[i] > 1
                                 ? index_scale(context, next.items[i], schedule->block[v])
                                 : index_constant(context, 0);
        int64_t last = min64(schedule->block[v], nest->extent[v]) - 1;
        bind(&corner, nest->vars.items[v],
             index_offset(context, first, access->stride[v] < 0 ? last : 0));
    }
    box.start = substitute_index(&corner, access->position);
    EACH (v, access->by_stride) {
        box.shape[box.rank] = min64(schedule->block[*v], nest->extent[*v]);
        box.strides[box.rank++] = abs64(access->stride[*v]);
    }
    PUSH(context, lowering->prefetches,
         {in_lines(box), {0, 1}, block_number(lowering, outer, nest->vars.count), blocks});
}

void plan_lookaheads(Lowering *lowering, const Membership *membership) {
    const Nest *nest = lowering->nest;
    int64_t all_blocks = 1;
    for (int v = 0; v < nest->vars.count; v++)
        all_blocks *= block_count(nest, lowering->schedule, v);
    if (membership && membership->lookahead.size > 0)
        EACH (ahead, nest->stage->region->lookaheads)
            if (ahead->tensor != membership->streamed)
                PUSH(lowering->context, lowering->prefetches,
                     {in_lines(*ahead), membership->lookahead,
                      block_number(lowering, 0, nest->vars.count), all_blocks});
    EACH (access, nest->accesses) {
        int64_t blocks = blocks_per_prefetch(nest, lowering->schedule, access);
        if (blocks > 0)
            look_ahead(lowering, access, blocks);
    }
}

// Cuts a box into pieces of at most `lines` lines, and returns how many there are.
static int64_t cut_into_pieces(const Lookahead *box, int64_t lines, int64_t *piece) {
    int64_t pieces = 1;
    for (int axis = 0; axis < box->rank; axis++) {
        int64_t count = ceil_div(box->shape[axis], lines);
        piece[axis] = ceil_div(box->shape[axis], count);
        lines = count > 1 ? 1 : lines / piece[axis];
        pieces *= count;
    }
    return pieces;
}

void add_prefetch(Context *context, Block *block, Tensor *tensor, const Index *position) {
    add_statement(
        context, block,
        (Statement){
            .kind = STATEMENT_PREFETCH, .tensor = tensor, .target = 2, .position = position});
}

static void prefetch_piece(Context *context, const Lookahead *box, const int64_t *piece, int axis,
                           const Index *position, Block *out) {
    if (axis < 0)
        add_prefetch(context, out, box->tensor, position);
    for (int64_t i = 0; axis >= 0 && i < piece[axis]; i++)
        prefetch_piece(context, box, piece, axis - 1,
                       index_offset(context, position, i * box->strides[axis]), out);
}

// What falls to this one of so many turns.
static void prefetch_share(Context *context, const BlockPrefetch *prefetch, const Index *turn,
                           int64_t turns, Block *out) {
    const Lookahead *box = &prefetch->box;
    int64_t piece[MAX_VARS], lines = 1, pieces;
    while ((double)(pieces = cut_into_pieces(box, lines, piece)) * prefetch->share.size >
               (double)turns &&
           lines < MAX_LINES)
        lines++;
    int64_t own = min64((int64_t)ceil((double)pieces * prefetch->share.size), turns);
    const Index *number =
        index_offset(context, index_div(context, index_scale(context, turn, own), turns),
                     (int64_t)(prefetch->share.start * (double)pieces));
    const Index *position = box->start;
    for (int axis = 0; axis < box->rank; axis++) {
        int64_t count = ceil_div(box->shape[axis], piece[axis]);
        position = index_add_scaled(
            context, position, axis < box->rank - 1 ? index_mod(context, number, count) : number,
            piece[axis] * box->strides[axis]);
        number = index_div(context, number, count);
    }
    prefetch_piece(context, box, piece, box->rank - 1, simplify_index(context, position), out);
}

void prefetch_next_block(const Lowering *lowering, int depth, Block *out) {
    Context *context = lowering->context;
    const Schedule *schedule = lowering->schedule;
    EACH (prefetch, lowering->prefetches) {
        double lines = prefetch->share.size;
        for (int axis = 0; axis < prefetch->box.rank; axis++)
            lines *= (double)prefetch->box.shape[axis];
        int64_t turns = prefetch->blocks, outer_turns = 0;
        const Index *turn = prefetch->block;
        for (const int *v = schedule->order; v < schedule->order + depth; v++) {
            int64_t tiles = tiles_per_block(schedule, *v);
            turn = index_add_scaled(context, tile_in_block(lowering, *v), turn, tiles);
            outer_turns = turns;
            turns *= tiles;
        }
        // It belongs in the outermost loop that has turns enough.
        if (lines > FEW_LINES * (double)outer_turns &&
            turns < MAX_ELEMENTS / (int64_t)(lines + 1) &&
            (depth == lowering->nest->vars.count || lines <= FEW_LINES * (double)turns))
            prefetch_share(context, prefetch, turn, turns, out);
    }
}
