// Opens the loops over a block's tiles, and turns each condition into bounds of the loop where it
// is first known.
#include "ir/simplify.h"
#include "passes/analysis.h"
#include "passes/lower/lower.h"
#include "passes/schedule/search.h"

Statement *add_statement(Context *context, Block *block, Statement statement) {
    Statement *added = duplicate(context, &statement, 1, sizeof statement);
    PUSH(context, *block, added);
    return added;
}

Block *add_if(Context *context, Block *block, IndexList conditions) {
    if (conditions.count == 0)
        return block;
    return &add_statement(context, block,
                          (Statement){.kind = STATEMENT_IF, .conditions = conditions})
                ->body;
}

const Index *tile_in_block(const Lowering *lowering, int v) {
    Context *context = lowering->context;
    const Index *tile = index_div(context, lowering->base[v], lowering->schedule->tile[v]);
    return index_add_scaled(context, simplify_index(context, tile), lowering->block[v],
                            -tiles_per_block(lowering->schedule, v));
}

typedef enum { ANY_POINT, EVERY_POINT } Quantifier;

// The greatest or the least that an index can be, whatever the unknown variables are.
static const Index *extreme_of(Context *context, const Index *index, VarList unknown,
                               bool is_greatest) {
    const Index *sum = index_constant(context, index->constant);
    EACH (term, index->terms) {
        const Atom *atom = term->atom;
        const Index *part = index_atom(context, atom);
        bool rises = is_greatest == (term->coefficient > 0);
        if (index_uses_any(part, unknown))
            part = is_monotone(atom)
                       ? atom_with_operands(
                             context, atom, extreme_of(context, atom->left, unknown, rises),
                             atom->right ? extreme_of(context, atom->right, unknown, rises) : NULL)
                       : index_constant(context, rises ? atom->range.max : atom->range.min);
        sum = index_add_scaled(context, sum, part, term->coefficient);
    }
    return sum;
}

// Projects a condition onto the loops that are open. With ANY_POINT it holds if the original may
// hold at some point that is still to come; with EVERY_POINT, only if the original holds at all of
// them.
static const Index *project(const Lowering *lowering, const Index *condition,
                            Quantifier quantifier) {
    Context *context = lowering->context;
    Substitution opened = {.context = context};
    VarList unknown = {0};
    for (int v = 0; v < lowering->nest->vars.count; v++) {
        const Var *var = lowering->vars[v];
        if (!index_uses(condition, var))
            continue;
        if (lowering->base[v] && lowering->size[v] == 1) {
            bind(&opened, var, lowering->base[v]);
            continue;
        }
        if (lowering->base[v]) {
            var = var_new(context, var->name, lowering->size[v], 0);
            bind(&opened, lowering->vars[v],
                 index_add(context, lowering->base[v], index_var(context, var)));
        }
        PUSH(context, unknown, var);
    }
    return extreme_of(context, substitute_index(&opened, condition), unknown,
                      quantifier == ANY_POINT);
}

// A loop that is about to be opened, and the tests before and inside it.
typedef struct {
    Statement loop; // with no variable if it has one turn
    IndexList before, inside;
    bool is_dead;
    int64_t chain; // the most turns whose terms are added one after another, or 0 for all
} Opening;

static void require(Context *context, Opening *opening, const Index *condition) {
    const Var *var = opening->loop.var;
    if (condition->range.min >= 0 || condition->range.max < 0) {
        opening->is_dead |= condition->range.max < 0;
    } else if (!var || !index_uses(condition, var)) {
        PUSH(context, opening->before, condition);
    } else if (!index_is_linear_in(condition, var)) {
        PUSH(context, opening->inside, condition);
    } else {
        int64_t factor = index_coefficient(condition, var);
        const Index *rest = index_add_scaled(context, condition, index_var(context, var), -factor);
        const Index *steps = simplify_index(context, index_div(context, rest, abs64(factor)));
        if (condition->has_data) // the loads in data keep their guards, which this may settle
            PUSH(context, opening->loop.conditions, condition);
        if (factor > 0)
            PUSH(context, opening->loop.lower, index_scale(context, steps, -1));
        else
            PUSH(context, opening->loop.upper, index_offset(context, steps, 1));
    }
}

static void add_turns(Lowering *lowering, int depth, Opening opening, Block *out) {
    if (opening.loop.var)
        out = &add_statement(lowering->context, out, opening.loop)->body;
    lower_tiles(lowering, depth + 1, add_if(lowering->context, out, opening.inside));
}

static Opening keep_to_chain(Context *context, Opening opening, const Index *number) {
    const Index *first = index_scale(context, number, opening.chain);
    opening.loop.lower = LIST_OF(IndexList, opening.loop.lower.items, opening.loop.lower.count);
    opening.loop.upper = LIST_OF(IndexList, opening.loop.upper.items, opening.loop.upper.count);
    if (!index_is_constant(first))
        PUSH(context, opening.loop.lower, first);
    PUSH(context, opening.loop.upper, index_offset(context, first, opening.chain));
    return opening;
}

// A sum that data ends may be of any length. Each chain after the first is summed on its own and
// then added, in a loop that short sums do not enter.
static void add_chains(Lowering *lowering, int depth, Opening opening, Block *out) {
    Context *context = lowering->context;
    add_turns(lowering, depth, keep_to_chain(context, opening, index_constant(context, 0)), out);
    const Var *var = opening.loop.var;
    const Var *later = var_new(context, format(context, "%s_chain", var->name),
                               (var->extent - 1) / opening.chain, 0);
    Statement *loop =
        add_statement(context, out, (Statement){.kind = STATEMENT_LOOP, .var = later});
    EACH (end, opening.loop.upper)
        PUSH(context, loop->upper,
             index_div(context, index_offset(context, *end, -1), opening.chain));
    const Index *number = index_offset(context, index_var(context, later), 1);
    set_sums_aside(lowering, depth, &loop->body);
    add_turns(lowering, depth, keep_to_chain(context, opening, number), &loop->body);
    add_sums_back(lowering, depth, &loop->body);
}

// Opens the loop at this depth, within the conditions that it settles, and lowers what is inside.
static void lower_loop(Lowering *lowering, int depth, Opening opening, Block *out) {
    Context *context = lowering->context;
    int known = lowering->facts.count;
    IndexList conditions = depth < lowering->nest->outputs ? lowering->domain : lowering->live;
    EACH (condition, conditions) {
        const Index *decided =
            simplify_condition(context, project(lowering, *condition, ANY_POINT));
        if (facts_imply(lowering->facts, decided))
            continue;
        require(context, &opening, decided);
        PUSH(context, lowering->facts, decided);
    }
    if (!opening.is_dead) {
        out = add_if(context, out, opening.before);
        bool is_long = opening.chain > 0 && opening.chain < opening.loop.var->extent;
        (is_long ? add_chains : add_turns)(lowering, depth, opening, out);
    }
    lowering->facts.count = known;
}

// Begins the loop over those of a segment's tiles that are in the current block.
static Opening start_segment(Lowering *lowering, int v, Segment segment, bool is_whole_range) {
    Context *context = lowering->context;
    const Nest *nest = lowering->nest;
    int64_t per_block = tiles_per_block(lowering->schedule, v);
    Opening opening = {.loop.kind = STATEMENT_LOOP};

    const Index *tile = is_whole_range && per_block == 1 ? lowering->block[v]
                                                         : index_constant(context, segment.first);
    if (segment.count > 1 && index_is_constant(tile)) {
        opening.loop.var = var_new(context, lowering->vars[v]->name, segment.count, 0);
        tile = index_add(context, tile, index_var(context, opening.loop.var));
    }
    const Index *in_block = index_add_scaled(context, tile, lowering->block[v], -per_block);
    require(context, &opening, in_block);
    require(context, &opening, condition_below(context, in_block, per_block));

    lowering->base[v] = index_scale(context, tile, lowering->schedule->tile[v]);
    bool fills_vector = v == lowering->schedule->vector && v >= nest->outputs;
    lowering->size[v] = fills_vector ? round_up(segment.size, nest->lanes) : segment.size;
    return opening;
}

// Begins a loop over all the values of a variable, `size` at a time.
static Opening start_steps(Lowering *lowering, int v, int64_t size) {
    Context *context = lowering->context;
    const Var *var = var_new(context, lowering->vars[v]->name, lowering->vars[v]->extent / size, 0);
    lowering->base[v] = index_scale(context, index_var(context, var), size);
    lowering->size[v] = size;
    bool is_tiles = size == lowering->schedule->tile[v];
    return (Opening){.loop = {.kind = STATEMENT_LOOP, .var = var},
                     .chain =
                         is_tiles ? tiles_per_chain(lowering->nest, lowering->schedule, v) : 0};
}

// Does the tiles that lie wholly before the end that data gives, and so test nothing. Returns how
// many there are, or NULL if the conditions do more than end the loop.
static const Index *lower_whole_tiles(Lowering *lowering, int depth, Block *out) {
    Context *context = lowering->context;
    int v = lowering->schedule->order[depth];
    Opening opening = start_steps(lowering, v, lowering->schedule->tile[v]);
    EACH (condition, lowering->live) {
        if (!index_uses(*condition, lowering->vars[v]))
            continue;
        const Index *everywhere =
            simplify_condition(context, project(lowering, *condition, EVERY_POINT));
        require(context, &opening, everywhere);
        PUSH(context, lowering->facts, everywhere);
    }
    if (opening.is_dead ||
        opening.before.count + opening.inside.count + opening.loop.lower.count > 0)
        return NULL;
    const Index *count = index_constant(context, opening.loop.var->extent);
    EACH (end, opening.loop.upper)
        count = simplify_index(context, index_min(context, count, *end));
    lower_loop(lowering, depth, opening, out);
    return count;
}

// A loop that data ends goes by whole tiles, and then by single vectors or elements.
static void lower_open_loop(Lowering *lowering, int depth, Block *out) {
    int v = lowering->schedule->order[depth], known = lowering->facts.count;
    int64_t tile = lowering->schedule->tile[v];
    int64_t step = step_along(lowering->nest, lowering->schedule, v);
    const Index *done = tile > step ? lower_whole_tiles(lowering, depth, out) : NULL;
    lowering->facts.count = known;
    Opening opening = start_steps(lowering, v, done ? step : tile);
    if (done)
        PUSH(lowering->context, opening.loop.lower,
             index_scale(lowering->context, done, tile / step));
    lower_loop(lowering, depth, opening, out);
}

static void lower_tile_loop(Lowering *lowering, int depth, Block *out) {
    int v = lowering->schedule->order[depth];
    if (has_var(lowering->nest->open, v)) {
        lower_open_loop(lowering, depth, out);
    } else {
        Segment segments[MAX_SEGMENTS];
        int count = cut_into_segments(lowering->nest, lowering->schedule, v, segments);
        for (int i = 0; i < count; i++)
            lower_loop(lowering, depth, start_segment(lowering, v, segments[i], count == 1), out);
    }
    lowering->base[v] = NULL;
}

// A step would spend much of its time on conditions that are known only as it runs. One test sends
// it to a version without them: all, for a tile that only copies, and else those that are meant for
// that.
static void lower_step(Lowering *lowering, Block *out) {
    Context *context = lowering->context;
    const Nest *nest = lowering->nest;
    void (*lower)(Lowering *, Block *) = nest->reduction ? reduce_tile : finish_tile;
    int known = lowering->facts.count;
    IndexList clear = {0};
    for (int i = 0; i < nest->conditions.count; i++) {
        const NestCondition *condition = &nest->conditions.items[i];
        Resolution resolution = resolve_condition(nest, lowering->schedule, condition);
        if (nest->reduction
                ? resolution.method != BY_BRANCHING || !(condition->uses >> nest->outputs)
                : resolution.method == BY_ADDRESSING)
            continue;
        const Index *projected = project(lowering, lowering->conditions.items[i], EVERY_POINT);
        const Index *everywhere = simplify_condition(context, projected);
        if (index_is_constant(everywhere) || facts_imply(lowering->facts, everywhere))
            continue;
        PUSH(context, clear, everywhere);
        PUSH(context, lowering->facts, everywhere);
        PUSH(context, lowering->facts, projected);
    }
    if (clear.count > 0) {
        Statement *choice =
            add_statement(context, out, (Statement){.kind = STATEMENT_IF, .conditions = clear});
        lower(lowering, &choice->body);
        lowering->facts.count = known;
        out = &choice->otherwise;
    }
    lower(lowering, out);
}

void lower_tiles(Lowering *lowering, int depth, Block *out) {
    const Nest *nest = lowering->nest;
    prefetch_next_block(lowering, depth, out);
    if (depth == nest->outputs && nest->reduction)
        start_tile(lowering, out);
    if (depth < nest->vars.count)
        lower_tile_loop(lowering, depth, out);
    else
        lower_step(lowering, out);
    if (depth == nest->outputs && nest->reduction)
        finish_tile(lowering, out);
}
