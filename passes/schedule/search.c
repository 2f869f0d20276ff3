// Refines the blocks, the loop order and the packs of each finalist, one choice at a time.
#include "passes/schedule/search.h"

#include <math.h>

#define LEAST_WAITING 0.04 // of a schedule's time, for prefetching to be tried
#define HOPELESS 1.06      // times the cycles to beat, after one round of refining

// Terms that are added one after another. The rounding error of a sum grows with this.
enum { MAX_CHAIN = 4096 };
enum { FEW_FINALISTS = 4 }; // for a copy, or a step that runs once

// The search for the blocks and the order of one tile with one choice of packs.
typedef struct {
    const Nest *nest;
    double tile_cycles, penalty;
    double longest_chain; // that is allowed
    Schedule best;
    bool improved;
} Descent;

// A sum of floats has two chains of additions: the terms in a block, and the blocks.
typedef struct {
    double terms, blocks;
} Chains;

static bool is_block_fixed(const Nest *nest, int var) {
    return nest->choices->fixed.block[var] || is_unblocked(nest, var);
}

// The least block with which a variable has at most so many.
static int64_t block_for(const Nest *nest, const Schedule *schedule, int var, int64_t blocks) {
    return ceil_div(tile_count(nest, schedule, var), blocks) * schedule->tile[var];
}

static bool is_float_sum(const Nest *nest) {
    return nest->reduction && nest->reduction->reducer == OP_ADD && is_float(nest->type);
}

static Chains find_chains(const Nest *nest, const Schedule *schedule) {
    if (!is_float_sum(nest))
        return (Chains){1, 1};
    // Each element of a tile along the lanes has a sum of its own.
    double sums = schedule->vector >= nest->outputs ? (double)schedule->tile[schedule->vector] : 1;
    return (Chains){box_points(schedule->block, reduction_vars(nest)) / sums,
                    total_blocks(nest, schedule, reduction_vars(nest))};
}

// One that is within the limit counts as being at it.
static double longest_chain(const Nest *nest, const Schedule *schedule) {
    Chains chains = find_chains(nest, schedule);
    return fmax(MAX_CHAIN, fmax(chains.terms, chains.blocks));
}

// Begins with whole blocks, and halves them, the outermost first, until the terms are few enough or
// fewer than the blocks.
static void shorten_chain(const Nest *nest, Schedule *schedule) {
    for (int v = 0; v < nest->vars.count; v++)
        schedule->block[v] = block_for(nest, schedule, v, 1);
    impose_choices(nest, schedule);
    for (int i = nest->outputs; i < nest->vars.count;) {
        Chains chains = find_chains(nest, schedule);
        if (chains.terms <= fmax(MAX_CHAIN, chains.blocks))
            return;
        int v = schedule->order[i];
        if (tiles_per_block(schedule, v) == 1 || is_block_fixed(nest, v))
            i++;
        else
            schedule->block[v] = ceil_div(tiles_per_block(schedule, v), 2) * schedule->tile[v];
    }
}

bool has_short_chains(const Nest *nest, const Schedule *schedule) {
    Nest unfixed = *nest;
    unfixed.choices = &NO_CHOICES;
    Schedule shortened = *schedule;
    shorten_chain(&unfixed, &shortened);
    return longest_chain(nest, schedule) <= longest_chain(nest, &shortened);
}

int64_t tiles_per_chain(const Nest *nest, const Schedule *schedule, int var) {
    double tiles = (double)ceil_div(nest->vars.items[var]->extent, schedule->tile[var]);
    if (!is_float_sum(nest))
        return (int64_t)tiles;
    // Each tile's terms: another open loop adds its whole first chain if it is inside this one.
    Schedule one_tile = *schedule;
    bool is_inside = false;
    for (int i = nest->outputs; i < nest->vars.count; i++) {
        int v = schedule->order[i];
        if (has_var(nest->open, v))
            one_tile.block[v] =
                is_inside ? min64(nest->vars.items[v]->extent, MAX_CHAIN) : schedule->tile[v];
        is_inside |= v == var;
    }
    double terms = find_chains(nest, &one_tile).terms;
    return (int64_t)ceil(fmax(MAX_CHAIN / terms, sqrt(tiles / terms)));
}

static void offer(Descent *descent, const Schedule *schedule) {
    if (longest_chain(descent->nest, schedule) > descent->longest_chain)
        return;
    double cycles = total_cycles(descent->nest, schedule, descent->tile_cycles) * descent->penalty;
    if (cycles < descent->best.cycles * 0.9995) {
        descent->best = *schedule;
        descent->best.cycles = cycles;
        descent->improved = true;
    }
}

static void offer_blocks(Descent *descent, int var) {
    Schedule schedule = descent->best;
    // Long ranges take longer strides, so that the time does not grow with the extents.
    int64_t growth = tile_count(descent->nest, &schedule, var) > 4096 ? 4 : 2;
    for (int64_t blocks = 1, tried = 0; tried != schedule.tile[var];
         blocks = blocks < 4 && growth == 2 ? blocks + 1 : blocks * growth) {
        schedule.block[var] = block_for(descent->nest, &schedule, var, blocks);
        if (schedule.block[var] != tried && schedule.block[var] != descent->best.block[var])
            offer(descent, &schedule);
        tried = schedule.block[var];
    }
}

// Moves each loop of the outputs to the outside, and to the inside.
static void offer_orders(Descent *descent) {
    Schedule start = descent->best;
    int leading = count_vars(leading_vars(descent->nest)), ends[] = {0, descent->nest->outputs - 1};
    for (int from = leading; from < descent->nest->outputs; from++)
        for (int end = leading > 0; end < COUNT_OF(ends); end++) {
            Schedule schedule = start;
            move_in_order(&schedule, from, ends[end]);
            if (from != ends[end])
                offer(descent, &schedule);
        }
}

// Gives up early on a schedule that stays far from `to_beat` cycles.
static Schedule descend(const Nest *nest, Schedule start, double tile_cycles, double to_beat) {
    enum { MAX_ROUNDS = 3 };
    Descent descent = {nest, tile_cycles, code_penalty(nest, &start), longest_chain(nest, &start),
                       .best = start};
    descent.best.cycles = INFINITY;
    offer(&descent, &start);
    for (int round = 0; round < MAX_ROUNDS && descent.improved; round++) {
        if (round > start.prefetches && descent.best.cycles > HOPELESS * to_beat)
            break;
        descent.improved = false;
        if (!nest->choices->has_order)
            offer_orders(&descent);
        for (int i = 0; i < nest->vars.count; i++)
            if (!is_block_fixed(nest, descent.best.order[i]))
                offer_blocks(&descent, descent.best.order[i]);
    }
    if (start.workers > 1 && !nest->choices->fixed.workers) {
        Schedule alone = descent.best;
        alone.workers = 1;
        offer(&descent, &alone);
    }
    return descent.best;
}

// Tries each way to pack the changing operands, one operand after another.
static Schedule refine_packs(const Nest *nest, Schedule start, double to_beat) {
    start.workers = nest->threads;
    shorten_chain(nest, &start);
    // A block that prefetches must be small, which it could not become one variable at a time.
    for (int v = 0; v < nest->outputs && start.prefetches; v++)
        start.block[v] = is_block_fixed(nest, v) ? start.block[v] : start.tile[v];
    Schedule best = descend(nest, start, tile_cost(nest, &start).cycles, to_beat);

    for (int a = 0; a < pack_count(nest) && nest->role == ROLE_STEP; a++) {
        const Access *access = &nest->accesses.items[a];
        if (!access->can_pack || access->tensor->is_constant || nest->choices->has_packing[a])
            continue;
        Packing first = start.packing[a];
        for (Packing packing = access->can_pack_ahead ? PACK_AHEAD : PACK_IN_BLOCK;
             packing <= PACK_IN_BLOCK; packing++) {
            start.packing[a] = packing;
            TileCost tile = tile_cost(nest, &start);
            double least =
                (tile.cycles + least_packing_cycles(nest, &start, access)) / nest->threads;
            if (packing == first || tile.registers > nest->target->registers ||
                least >= fmin(best.cycles, HOPELESS * to_beat))
                continue;
            Schedule packed = descend(nest, start, tile.cycles, to_beat);
            best = packed.cycles < best.cycles ? packed : best;
        }
        start.packing[a] = best.packing[a];
    }
    return best;
}

// Whether waiting for memory is enough of a schedule's time for prefetching to matter.
static bool may_gain_by_prefetching(const Nest *nest, const Schedule *schedule) {
    bool is_far = false;
    EACH (access, nest->accesses)
        is_far |= can_prefetch(nest, access) && !(access->can_pack && access->tensor->is_constant);
    if (!is_far || nest->role != ROLE_STEP || nest->choices->has_prefetch)
        return false;
    MemoryCost memory = memory_cost(nest, schedule);
    return memory.misses[1] + memory.misses[2] + memory.waiting + memory.packing >
           LEAST_WAITING * schedule->cycles * schedule->workers;
}

static Schedule refine(const Nest *nest, Schedule start, double to_beat) {
    Schedule plain = refine_packs(nest, start, to_beat);
    if (!may_gain_by_prefetching(nest, &plain))
        return plain;
    start.prefetches = true;
    Schedule ahead = refine_packs(nest, start, to_beat);
    return ahead.cycles < plain.cycles ? ahead : plain;
}

// Refines the finalists whose instructions alone take at most `margin` times the best total.
static ScheduleList search_within(const Nest *nest, double margin) {
    Schedule finalists[FINALISTS];
    int found = find_finalists(nest, finalists), count = 0;
    int most = nest->role == ROLE_STEP ? found : (int)min64(found, FEW_FINALISTS);
    for (double to_beat = INFINITY;
         count < most && finalists[count].cycles / nest->threads <= to_beat; count++) {
        finalists[count] = refine(nest, finalists[count], to_beat);
        to_beat = fmin(to_beat, margin * finalists[count].cycles);
    }
    ScheduleList refined = LIST_OF(
        ScheduleList, duplicate(nest->context, finalists, (size_t)count, sizeof(Schedule)), count);
    SORT_BY(nest->context, refined, schedule, schedule->cycles);
    return refined;
}

ScheduleList find_schedules(const Nest *nest) {
    return search_within(nest, 1);
}

// Adds a changed schedule, which sorts after the original.
static void add_after(const Nest *nest, ScheduleList *schedules, Schedule schedule) {
    schedule.cycles = fmax(estimated_cycles(nest, &schedule), schedule.cycles * 1.001);
    PUSH(nest->context, *schedules, schedule);
}

// Adds the schedule with `blocks` blocks of a variable, if that is a change.
static void add_variation(const Nest *nest, ScheduleList *schedules, Schedule original, int var,
                          int64_t blocks) {
    Schedule varied = original;
    varied.block[var] = block_for(nest, &original, var, blocks);
    if (varied.block[var] != original.block[var] && !is_block_fixed(nest, var) &&
        longest_chain(nest, &varied) <= longest_chain(nest, &original))
        add_after(nest, schedules, varied);
}

ScheduleList find_schedules_to_time(const Nest *nest) {
    enum { VARIED = 3 };
    ScheduleList schedules = search_within(nest, 2);
    for (int i = (int)min64(schedules.count, VARIED) - 1; i >= 0; i--)
        for (int v = 0; v < nest->vars.count; v++) {
            int64_t blocks = block_count(nest, &schedules.items[i], v);
            add_variation(nest, &schedules, schedules.items[i], v, ceil_div(blocks, 2));
            add_variation(nest, &schedules, schedules.items[i], v, 2 * blocks);
        }
    for (int i = (int)min64(schedules.count, VARIED) - 1; i >= 0; i--)
        if (schedules.items[i].prefetches && !nest->choices->has_prefetch) {
            Schedule plain = schedules.items[i];
            plain.prefetches = false;
            add_after(nest, &schedules, plain);
        }
    SORT_BY(nest->context, schedules, schedule, schedule->cycles);
    return schedules;
}
