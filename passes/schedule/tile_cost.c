// What the instructions of a tile cost.
#include <math.h>
#include <string.h>

#include "passes/schedule/cost.h"

enum {
    DIVISION_INSTRUCTIONS = 6, // of an index
    MISPREDICTION_CYCLES = 24,
    OVERLAPPED_STEPS = 32,   // in a loop so short that the next starts before it has ended
    FORWARDING_CYCLES = 9,   // from a store to a load of it
    MAX_INSTRUCTIONS = 2000, // which LLVM compiles in some tens of milliseconds
};

// Instructions, by the port that they need.
typedef struct {
    double arithmetic, shuffles, loads, stores, scalar;
    double scalar_moves; // the loads and stores among them that move one element
} InstructionMix;

static double mix_instructions(InstructionMix work) {
    return work.arithmetic + work.shuffles + work.loads + work.stores + work.scalar;
}

static double mix_cycles(const Nest *nest, InstructionMix mix) {
    const Core *core = &nest->target->core;
    const CostConstants *costs = nest->costs;
    double width = (double)(nest->lanes * nest->element_bytes) / core->vector_bytes;
    double turns = fmax(width, 1), overlap = width < 1 ? 0 : core->shuffle_overlap;
    double moves = turns * (mix.loads + mix.stores) - (turns - 1) * mix.scalar_moves;
    double computing = fmax((mix.arithmetic + overlap * mix.shuffles) / core->fma_ports,
                            mix.shuffles / (costs->shuffle_share * core->shuffle_ports));
    double busiest = fmax(fmax(turns * computing, moves / core->load_ports),
                          turns * mix.stores / core->store_ports);
    double instructions = mix_instructions(mix);
    // No port is ever used perfectly, so every instruction counts for a little.
    return fmax(busiest, instructions / (costs->issue_share * core->issue_width)) +
           costs->interference * (instructions - mix.arithmetic) / core->issue_width;
}

// The distinct loads or stores of an access, in a box that counts vectors along `vector`.
static double count_accesses(const Nest *nest, const Schedule *schedule, const Access *access,
                             const int64_t *box) {
    if (!access->windowed)
        return access->copies * box_points(box, access->uses);
    // Vectors that overlap are still different loads.
    int64_t one_vector[MAX_VARS];
    memcpy(one_vector, box, (size_t)nest->vars.count * sizeof *box);
    one_vector[schedule->vector] = 1;
    return access->copies * box_points(box, access->uses & only_var(schedule->vector)) *
           footprint_of(access, one_vector).elements;
}

static bool is_aligned(const Nest *nest, const Access *access, int vector) {
    int64_t offsets = access->position->constant;
    EACH (v, access->by_stride)
        offsets |= *v == vector ? 0 : access->stride[*v];
    return offsets % nest->lanes == 0 && access->copies == 1;
}

// How many neighbouring elements the tile wants from each lane's row, up to one chunk.
static double column_count(const Nest *nest, const Access *access, int vector, const int64_t *box) {
    int64_t columns = access->copies;
    EACH_VAR (v, access->uses & ~access->nonaffine & ~only_var(vector))
        if (abs64(access->stride[v]) == 1)
            columns = max64(columns, box[v]);
    return (double)columns /
           (double)ceil_div(columns, subvector_lanes(access->element_bytes, nest->lanes));
}

// Roughly how many its position needs: a dividend is a few atoms.
static double divisions(const Access *access) {
    return fmax(1, (access->position->size - access->position->terms.count) / 4.0);
}

static void add_access_work(const Nest *nest, const Schedule *schedule, const Access *access,
                            const int64_t *box, bool in_vectors, InstructionMix *work) {
    int vector = schedule->vector;
    double count = count_accesses(nest, schedule, access, box);
    double *moves = access->operand ? &work->loads : &work->stores;
    bool is_converted = access->element_bytes < nest->element_bytes && access->element_bytes <= 2;
    if (!in_vectors || nest->lanes == 1 || !has_var(access->uses, vector)) {
        *moves += count;
        work->scalar_moves += count;
        work->shuffles += is_converted && in_vectors ? 2 * count : 0; // no load broadcasts it
        return;
    }
    work->shuffles += is_converted ? count : 0;
    bool is_repacked =
        packing_of(nest, schedule, access) != PACK_NONE && !has_var(access->windowed, vector);
    double lanes = (double)(has_var(nest->open, vector) ? nest->lanes
                                                        : min64(nest->lanes, nest->extent[vector]));
    int64_t stride = abs64(access->stride[vector]);
    if (is_repacked) {
        *moves += count;
    } else if (has_var(access->nonaffine, vector)) {
        // A subscript from data is extracted too, and a scatter must gather what it adds to.
        bool has_data = access->position->has_data;
        *moves += count * lanes;
        work->shuffles += count * lanes * (!has_data ? 1 : access->operand ? 2 : 6);
        work->scalar += count * lanes * (has_data ? 1 : DIVISION_INSTRUCTIONS * divisions(access));
    } else if (stride == 1) {
        double crossings = is_aligned(nest, access, vector)
                               ? 0
                               : nest->costs->line_crossing * nest->lanes * access->element_bytes /
                                     CACHE_LINE_BYTES;
        *moves += count * (1 + crossings);
    } else if (stride <= 4 && access->operand) {
        *moves += count * (double)stride * 1.25;
        work->shuffles += count * (double)(2 * stride - 2);
    } else {
        double columns = column_count(nest, access, vector, box);
        *moves += count * lanes / columns;
        work->shuffles +=
            count * (columns > 1 ? fmax(2, log2(columns)) + lanes / columns / 2 : lanes);
    }
}

// The tile in vectors. The reduction's variables count only if their steps share loads.
static void tile_box(const Nest *nest, const Schedule *schedule, VarSet remainders, int64_t *box) {
    for (int v = 0; v < nest->vars.count; v++) {
        box[v] = has_var(remainders, v) ? nest->extent[v] % schedule->tile[v] : schedule->tile[v];
        if (v == schedule->vector)
            box[v] = ceil_div(box[v], nest->lanes);
        else if (v >= nest->outputs && v != schedule->shared)
            box[v] = 1;
    }
}

const Access *streamed_access(const Nest *nest, const Schedule *schedule) {
    int64_t box[MAX_VARS];
    tile_box(nest, schedule, 0, box);
    const Access *streamed = NULL;
    double most = 0;
    EACH (access, nest->accesses) {
        double count = access->in_reduction ? count_accesses(nest, schedule, access, box) : 0;
        if (count > most) {
            most = count;
            streamed = access;
        }
    }
    return streamed;
}

// Whether a vector of some operand needs a mask at the end of its variable.
static bool loads_tail(const Nest *nest, const Schedule *schedule) {
    EACH (access, nest->accesses)
        if (access->in_reduction && has_var(access->uses, schedule->vector) &&
            packing_of(nest, schedule, access) == PACK_NONE)
            return nest->extent[schedule->vector] % nest->lanes != 0;
    return false;
}

// For the sums, the loads that wait to be used again, and the working of one term.
static int count_registers(const Nest *nest, const Schedule *schedule, bool has_masks) {
    if (!nest->reduction)
        return 0;
    int64_t box[MAX_VARS];
    tile_box(nest, schedule, 0, box);
    double points = box_points(box, all_vars(nest));
    double registers = points / (schedule->shared >= 0 ? (double)box[schedule->shared] : 1);
    const Access *streamed = streamed_access(nest, schedule);
    EACH (access, nest->accesses) {
        if (!access->in_reduction)
            continue;
        double count = count_accesses(nest, schedule, access, box);
        bool waits = access != streamed && count < points * access->copies;
        bool is_transposed = packing_of(nest, schedule, access) == PACK_NONE &&
                             abs64(access->stride[schedule->vector]) > 1;
        registers += waits * count + 3 * is_transposed;
    }
    return (int)fmin(registers, 1e6) + 1 + (int)min64(nest->term_cost - 1, 6) +
           (!nest->target->has_mask_registers && (has_masks || loads_tail(nest, schedule)));
}

// What the conditions do to the cost.
typedef struct {
    double live;   // the share of the steps that the loops' bounds do not skip
    double kept;   // the share of a step's terms that the tiles at the edge do not leave out
    double masked; // the shares of the tiles that have masks, and that test scalars
    double tested;
    bool needs_mask;
} Edges;

// Where data ends a loop whose tiles have several steps, only a last vector tests for that.
static double last_step_share(const Nest *nest, const Schedule *schedule,
                              const NestCondition *condition) {
    VarSet tiled = condition->uses & tiled_vars(nest, schedule);
    if (count_vars(tiled) != 1 || !(tiled & nest->open) || !condition->skips)
        return 1;
    int v = first_var(tiled);
    int64_t step = step_along(nest, schedule, v);
    return schedule->tile[v] == step ? 1 : fmin((double)(step - 1) / (double)nest->extent[v], 1);
}

static Edges find_edges(const Nest *nest, const Schedule *schedule) {
    Edges edges = {.live = 1, .kept = 1};
    EACH (condition, nest->conditions) {
        Resolution resolution = resolve_condition(nest, schedule, condition);
        bool is_masked = has_var(condition->uses, schedule->vector);
        if (resolution.method == BY_PACKING || resolution.method == BY_ADDRESSING)
            continue;
        if (resolution.method == BY_BRANCHING) {
            double live = fmin(condition->share + resolution.crossing / 2, 1);
            bool is_in_steps = !nest->reduction || condition->uses & reduction_vars(nest);
            double crossing = is_in_steps ? fmin(resolution.crossing / live, 1) : 0;
            edges.live *= fmax(live, 0.01);
            edges.masked += is_masked ? crossing : 0;
            edges.tested += crossing;
            edges.needs_mask |= is_masked && is_in_steps;
            continue;
        }
        if (resolution.method != BY_TESTING && !is_masked) {
            double *share = resolution.method == BY_CLIPPING ? &edges.live : &edges.kept;
            *share *= condition->skips ? fmax(condition->share, 0.01) : 1;
            continue;
        }
        double share = resolution.var < 0
                           ? 1
                           : 1 - (double)(resolution.end_clear - resolution.first_clear) /
                                     (double)tile_count(nest, schedule, resolution.var);
        share *= last_step_share(nest, schedule, condition);
        edges.masked += is_masked ? share : 0;
        edges.tested += resolution.method == BY_TESTING ? share : 0;
        edges.needs_mask |= is_masked;
    }
    return edges;
}

static void add_edge_work(const Nest *nest, Edges edges, InstructionMix *work) {
    work->shuffles +=
        (nest->target->has_masked_loads ? nest->costs->mask : 4) * edges.masked * work->loads;
    work->scalar += 3 * edges.tested * work->loads;
}

// One step of the reduction.
static InstructionMix step_work(const Nest *nest, const Schedule *schedule, const int64_t *box) {
    double points = box_points(box, all_vars(nest));
    InstructionMix work = {.arithmetic = points * nest->term_cost};
    for (const SharedFactor *factor = nest->factors; factor < nest->factors + 2; factor++)
        work.arithmetic -= factor->cost * (points - box_points(box, factor->uses));
    EACH (access, nest->accesses) {
        bool is_bound =
            nest->open && !(access->uses & reduction_vars(nest)); // read before the loop
        if (access->in_reduction && !is_bound)
            add_access_work(nest, schedule, access, box, true, &work);
    }
    return work;
}

// Takes off what the rows of a tile share, and adds the moves of what the registers cannot carry.
static void share_overlaps(const Nest *nest, const Schedule *schedule, const int64_t *box,
                           InstructionMix *work) {
    enum { WORKING_REGISTERS = 8 };
    double points = box_points(box, output_vars(nest)), loads = 0;
    EACH (access, nest->accesses)
        loads += access->operand ? access->copies : 0;
    for (int v = 0; v < nest->outputs; v++) {
        if (v == schedule->vector || box[v] == 1)
            continue;
        Overlap overlap = nest->overlaps[v];
        double later = 1 - 1 / (double)box[v];
        double waiting = overlap.carried * box_points(box, output_vars(nest) & ~vars_below(v + 1));
        double spills =
            later * (double)box[v] * fmax(waiting + WORKING_REGISTERS - nest->target->registers, 0);
        work->arithmetic -=
            later * overlap.cost * fmin(points, work->arithmetic / fmax(nest->output_cost, 1));
        work->loads = work->loads * (1 - later * overlap.loads / loads) + spills;
        work->stores += spills;
    }
}

// Everything outside the reduction.
static InstructionMix output_work(const Nest *nest, const Schedule *schedule, const int64_t *box) {
    double outputs = box_points(box, output_vars(nest));
    double cases =
        sqrt(box_points(nest->extent, nest->cases)); // each point has only some of the formula
    bool folds = schedule->vector >= nest->outputs;
    // A pair of sums takes two shuffles, and leaves one vector.
    int folded = folded_var(nest, schedule);
    double together =
        folded < 0 ? 1 : (double)box[folded] / (double)ceil_div(box[folded], nest->lanes);
    InstructionMix work = {.arithmetic = outputs / together * nest->output_cost / cases,
                           .scalar = 4};
    if (folds) {
        double pairs = ceil(together) - 1 + log2(nest->lanes / together);
        work.shuffles = outputs / together * pairs * (folded < 0 ? 1 : 2);
        work.arithmetic +=
            outputs / together * pairs + outputs * (double)(box[schedule->vector] - 1);
    }
    int64_t in_lanes[MAX_VARS];
    memcpy(in_lanes, box, (size_t)nest->vars.count * sizeof *box);
    if (folded >= 0)
        in_lanes[folded] = ceil_div(box[folded], nest->lanes);
    EACH (access, nest->accesses)
        if (!access->in_reduction)
            add_access_work(nest, schedule, access,
                            folded >= 0 && access->stride[folded] == 1 ? in_lanes : box, !folds,
                            &work);
    if (nest->overlaps)
        share_overlaps(nest, schedule, box, &work);
    return work;
}

// The end of a loop that data bounds is hard to predict, unless one tile is usually enough. Then
// come the steps that fill no tile, one after another.
static double ending_cycles(const Nest *nest, const Schedule *schedule, int var) {
    double tile = (double)schedule->tile[var], values = (double)nest->extent[var];
    double rest = (tile / (double)step_along(nest, schedule, var) - 1) / 2;
    return MISPREDICTION_CYCLES * (pow(values / (values + tile), 2) + (rest > 0 ? 0.5 : 0)) +
           rest * nest->target->core.fma_latency;
}

// Each step of a recurrence waits for the one before, and the first for a store of the last tile's.
static double serial_cycles(const Nest *nest, const int64_t *box) {
    if (!nest->stage->is_in_order || !nest->serial)
        return 0;
    return nest->target->core.fma_latency * (double)box[first_var(nest->serial)] *
               fmax(nest->output_cost / 2.0, 1) +
           FORWARDING_CYCLES;
}

// Whether all its values in a tile are done together, sharing their loads.
static bool is_one_step(const Schedule *schedule, int var) {
    return var == schedule->vector || var == schedule->shared;
}

// Of a tile in a stage that has no reduction.
static double plain_tile_cycles(const Nest *nest, const Schedule *schedule, const int64_t *box,
                                Edges edges) {
    InstructionMix output = output_work(nest, schedule, box);
    // Most tiles that test their conditions take the version without them.
    edges.masked = fmin(edges.masked, 1) * (edges.tested > 0 ? 0.3 : 1);
    edges.tested *= 0.1;
    add_edge_work(nest, edges, &output);
    return fmax(mix_cycles(nest, output), serial_cycles(nest, box));
}

// Of a tile of outputs, through the whole reduction.
static double reducing_tile_cycles(const Nest *nest, const Schedule *schedule, const int64_t *box,
                                   Edges edges) {
    double steps = edges.live, unrolled = 1, loop_length = 1, ending = 0;
    for (int i = nest->outputs; i < nest->vars.count; i++) {
        int v = schedule->order[i];
        double tiles = (double)tile_count(nest, schedule, v), values = (double)nest->extent[v];
        if (has_var(nest->open, v)) {
            double tile = (double)schedule->tile[v];
            tiles = fmax(values / tile + (tile - 1) / tile / 2, 1); // the last is half empty
            ending += ending_cycles(nest, schedule, v);
            values = tiles * tile;
        }
        steps *= is_one_step(schedule, v) ? tiles : values;
        unrolled *= is_one_step(schedule, v) ? 1 : (double)schedule->tile[v];
        loop_length = tiles > 1 ? tiles : loop_length;
    }
    InstructionMix step = step_work(nest, schedule, box);
    // Terms that are left out save all their arithmetic, some loads, and none of the longest chain.
    step.arithmetic *= edges.kept;
    step.loads *= sqrt(edges.kept);
    step.scalar_moves *= sqrt(edges.kept);
    add_edge_work(nest, edges, &step);
    step.scalar += 3 / unrolled;
    double chain = nest->target->core.fma_latency *
                   (schedule->shared >= 0 ? (double)box[schedule->shared] : 1) *
                   fmin(steps / OVERLAPPED_STEPS, 1);
    double step_cycles =
        mix_cycles(nest, step) * (1 + (schedule->shared >= 0 ? nest->costs->shared_steps : 0));
    step_cycles = fmax(step_cycles, chain) + nest->costs->short_chain * fmin(chain, step_cycles) *
                                                 fmin(chain / step_cycles, 1);
    double loop_starts = steps / unrolled / loop_length;
    return steps * step_cycles + nest->costs->loop_start * loop_starts +
           mix_cycles(nest, output_work(nest, schedule, box)) + nest->costs->tile_start + ending;
}

TileCost tile_cost(const Nest *nest, const Schedule *schedule) {
    if (schedule->vector < 0)
        return (TileCost){nest->output_cost, 0};
    Edges edges = find_edges(nest, schedule);
    TileCost cost = {.registers = count_registers(nest, schedule, edges.needs_mask)};
    if (cost.registers > nest->target->registers)
        return (TileCost){var_points(nest->vars), cost.registers};

    // A tile is whole, or a remainder, along each variable that it does not divide.
    VarSet uneven = 0;
    int64_t whole_tiles[MAX_VARS], box[MAX_VARS];
    for (int v = 0; v < nest->outputs; v++) {
        whole_tiles[v] = nest->extent[v] / schedule->tile[v];
        uneven |= (VarSet)(nest->extent[v] % schedule->tile[v] != 0) << v;
    }
    for (VarSet remainders = uneven;; remainders = (remainders - 1) & uneven) {
        tile_box(nest, schedule, remainders, box);
        double tiles = box_points(whole_tiles, output_vars(nest) & ~remainders);
        if (tiles > 0)
            cost.cycles +=
                tiles * (nest->reduction ? reducing_tile_cycles(nest, schedule, box, edges)
                                         : plain_tile_cycles(nest, schedule, box, edges));
        if (!remainders)
            return cost;
    }
}

double tile_instructions(const Nest *nest, const Schedule *schedule) {
    if (schedule->vector < 0)
        return nest->output_cost;
    Edges edges = find_edges(nest, schedule);
    int64_t box[MAX_VARS];
    tile_box(nest, schedule, 0, box);
    double tiles = 1, steps = 1;
    for (int v = 0; v < nest->vars.count; v++) {
        Segment segments[MAX_SEGMENTS];
        int count = cut_into_segments(nest, schedule, v, segments);
        double copies =
            count - 1 + fmin((double)segments[count - 1].size / (double)schedule->tile[v] + 0.2, 1);
        if (v < nest->outputs)
            tiles *= copies;
        else
            steps *= copies * (is_one_step(schedule, v) ? 1 : (double)schedule->tile[v]);
    }
    // Masks, tests and shuffles take LLVM several times as long as plain instructions.
    InstructionMix step = step_work(nest, schedule, box), output = output_work(nest, schedule, box);
    double edge_weight = edges.needs_mask + (edges.tested > 0);
    double reduction =
        nest->reduction ? steps * (mix_instructions(step) + edge_weight * step.loads) + 50 : 0;
    return tiles * (reduction + mix_instructions(output) + output.shuffles + 20);
}

// Larger code takes longer to compile. That counts for more in a pack, and most in a setup step.
double code_penalty(const Nest *nest, const Schedule *schedule) {
    double excess = tile_instructions(nest, schedule) /
                    (nest->role == ROLE_STEP ? MAX_INSTRUCTIONS : MAX_INSTRUCTIONS / 8.0);
    return 1 + (nest->role == ROLE_SETUP ? 1 : 0.03) * excess + 2 * fmax(excess - 1, 0);
}
