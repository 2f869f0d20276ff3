// What the caches make of a schedule.
//
// Going outwards through the loops, data is reused from one turn of a loop to the next if all that
// one turn touches fits in the cache.
#include <math.h>

#include "passes/schedule/cost.h"

enum {
    MAX_MODELLED = 8, // operands
    PAGE_BYTES = 4096,
    HUGE_PAGE_BYTES = 2 << 20,
    ENOUGH_FRONTS = 4, // to keep the memory busy
};

// The last cache also serves other processes and guests. The model takes the expected cost over all
// plausible shares of it, from this one up to the whole.
#define LEAST_SHARE 0.45

static double count_lines(const Access *access, Footprint footprint) {
    double bytes = footprint.run_length * access->element_bytes;
    bool is_aligned =
        footprint.runs == 1 || footprint.run_spacing * access->element_bytes >= CACHE_LINE_BYTES;
    double lines = bytes / CACHE_LINE_BYTES;
    return footprint.runs * (is_aligned ? ceil(lines) : lines + 0.9);
}

// How often, for each line, a new run or cluster of lines begins.
typedef struct {
    double count; // of them, so far
    double in_memory;
    double unforeseen[CACHE_LEVELS]; // by each level's prefetchers
} Starts;

// The traffic of one access, or of the partial sums, within the loops accounted for so far.
typedef struct {
    const Access *access;
    bool is_partial_sums; // then the access is the store
    double density;       // lines for each element if it is packed, else 0
    Footprint footprint;
    double lines;
    double conflicted[CACHE_LEVELS]; // the share that it evicts of itself, whatever else is there
    double fronts;                   // the places at which one tile reads it
    double misses[CACHE_LEVELS];
    Starts runs, clusters;
    double foreseen; // the share of its misses beyond the second cache that the code prevents
    double overhead; // a factor on the time of those, or 0 if it prefetches none
    bool bypasses;   // the caches, as a streamed store does
} Stream;

typedef struct {
    const Nest *nest;
    int64_t box[MAX_VARS];
    LIST(Stream) streams;
    bool is_past_tiles; // the loops so far include those over the tiles of a block
} Traffic;

// A loop further out has made `count` runs of `lines` lines in all. Where it has joined runs, that
// helps only as far as the prefetchers can follow all those that it visits in turn.
static void lengthen(Starts *starts, double count, double lines, const double *followed_at_once) {
    double rate = fmax(count / lines, 1.0 / LONG_RUN);
    double saved = starts->in_memory > 0 ? 1 - fmin(rate / starts->in_memory, 1) : 0;
    for (int level = 0; level < CACHE_LEVELS; level++) {
        double crowding =
            starts->count * starts->count / (followed_at_once[level] * followed_at_once[level]);
        double before = starts->in_memory > 0 ? starts->unforeseen[level] : rate;
        starts->unforeseen[level] = before * (1 - saved / (1 + crowding * crowding));
    }
    starts->in_memory = rate;
    starts->count = count;
}

// The share that has been evicted before it is used again, by how full the cache is.
static double evicted_share(const Nest *nest, int level, double fullness) {
    double first = level == CACHE_LEVELS - 1 ? LEAST_SHARE : nest->costs->first_eviction;
    double share = (fullness - first) / nest->costs->eviction_spread;
    // It keeps rising towards 1, so that the search still sees a gain from a smaller footprint.
    return share <= 0 ? 0 : share < 1 ? 0.92 * share : 1 - 0.08 / share;
}

static double missed_share(const Nest *nest, int level, double bytes) {
    return evicted_share(nest, level, bytes / (double)nest->target->core.caches[level].bytes);
}

// What each worker's miss in a level adds to those in the levels before it. Together they come to
// the bandwidth of the level that fills it, which saturates as workers are added.
static double line_cycles(const Nest *nest, int level, int workers) {
    double before = 0, all = 0;
    for (int l = 0; l <= level; l++) {
        const Cache *cache = &nest->target->core.caches[l];
        double bandwidth = cache->shared_bandwidth > 0
                               ? fmin(cache->bandwidth, cache->shared_bandwidth / workers)
                               : cache->bandwidth;
        before = all;
        all = fmax(before, (l == 0 ? nest->costs->first_fill : 1) * CACHE_LINE_BYTES / bandwidth);
    }
    return all - before;
}

// The waiting for each line that misses, where lines come in runs and clusters of these lengths.
static double waiting_cycles(const Nest *nest, int level, double run_lines, double cluster_lines) {
    return nest->target->core.caches[level].latency *
           (nest->costs->run[level] / run_lines + nest->costs->cluster[level] / cluster_lines);
}

// Runs that are a power of two apart, or nearly, fall in the same few sets of a cache.
static double conflict_fullness(const Nest *nest, const Stream *stream, int level) {
    const Target *target = nest->target;
    const Footprint *footprint = &stream->footprint;
    if (footprint->runs == 1)
        return 0;
    // Beyond a page, the sets depend on where the system has put it.
    int64_t period = target->core.caches[level].bytes / target->core.caches[level].ways;
    if (tensor_bytes(stream->access->tensor) < HUGE_PAGE_BYTES)
        period = min64(period, PAGE_BYTES);
    double run_bytes = stream->lines / footprint->runs * CACHE_LINE_BYTES;
    double reached =
        run_bytes / (double)min64(footprint->run_spacing * stream->access->element_bytes, period);
    for (int64_t cycle = 1; cycle <= 8; cycle *= 2) {
        int64_t drift =
            (cycle * footprint->row_stride * stream->access->element_bytes + period / 2) % period -
            period / 2;
        double bytes = run_bytes * (double)cycle + footprint->rows * (double)abs64(drift);
        reached = fmin(reached, bytes * footprint->runs / footprint->rows / (double)period);
    }
    return nest->costs->conflict * stream->lines * CACHE_LINE_BYTES /
           (reached * (double)target->core.caches[level].bytes);
}

// Data that chooses more rows than a tensor has must choose some again.
static void confine_to_tensor(Stream *stream) {
    double lines = (double)tensor_bytes(stream->access->tensor) / CACHE_LINE_BYTES + 1;
    double share = fmin(lines / stream->lines, 1);
    stream->lines *= share;
    stream->footprint.runs *= share;
    stream->footprint.clusters *= share;
}

static void measure(const Traffic *traffic, Stream *stream) {
    const Nest *nest = traffic->nest;
    stream->footprint = footprint_of(stream->access, traffic->box);
    bool is_packed = stream->density > 0;
    stream->lines = is_packed ? stream->footprint.elements * stream->density
                              : count_lines(stream->access, stream->footprint);
    if (stream->access->position->has_data)
        confine_to_tensor(stream);
    // A pack is contiguous, and the last cache hashes its sets.
    for (int level = 0; level < CACHE_LEVELS - 1 && !is_packed; level++)
        stream->conflicted[level] =
            evicted_share(nest, level, conflict_fullness(nest, stream, level));
    if (is_packed && stream->runs.in_memory > 0)
        return;
    lengthen(&stream->runs, is_packed ? 0 : stream->footprint.runs, stream->lines,
             nest->costs->runs);
    lengthen(&stream->clusters, is_packed ? 0 : stream->footprint.clusters, stream->lines,
             nest->costs->clusters);
}

// What is read or written only at the end of the reduction is not touched in its loops. The partial
// sums are, once in each block.
static bool is_touched_in(const Traffic *traffic, const Stream *stream, int var) {
    return var < traffic->nest->outputs || stream->access->in_reduction ||
           (stream->is_partial_sums && traffic->is_past_tiles);
}

// Each block of a region stores another part of its result, which nothing has brought in.
static bool is_fresh_store(const Nest *nest, const Stream *stream) {
    const Region *region = nest->stage->region;
    const Access *store = store_of(nest);
    return region && region->choice && stream->access == store && !stream->is_partial_sums &&
           !store->tensor->is_local && !looks_ahead_in(region, store->tensor);
}

// Accounts for one more loop further out, whose `turns` take `var` through `values` values. With a
// `var` of -1 the loop is the next run of the kernel, on the caches of `sharers` cores.
static void widen(Traffic *traffic, int var, int64_t values, double turns, double sharers) {
    const Nest *nest = traffic->nest;
    double bytes = 0, evicted[CACHE_LEVELS];
    EACH (stream, traffic->streams)
        bytes += stream->bypasses ? 0 : stream->lines * CACHE_LINE_BYTES;
    for (int level = 0; level < CACHE_LEVELS; level++)
        evicted[level] =
            missed_share(nest, level, bytes / (level < CACHE_LEVELS - 1 ? sharers : 1));
    if (var >= 0)
        traffic->box[var] = values;

    EACH (stream, traffic->streams) {
        if (!is_touched_in(traffic, stream, var))
            continue;
        double lost[CACHE_LEVELS], old_lines = stream->lines;
        for (int level = 0; level < CACHE_LEVELS; level++)
            lost[level] = var < 0 && is_fresh_store(nest, stream)
                              ? missed_share(nest, level,
                                             bytes + (double)tensor_bytes(stream->access->tensor))
                              : fmax(evicted[level], stream->conflicted[level]);
        // Every block keeps its partial sums in the same place.
        if (var >= 0 && has_var(stream->access->uses, var) &&
            !(stream->is_partial_sums && traffic->is_past_tiles))
            measure(traffic, stream);
        double growth = var >= 0 ? fmin(stream->lines / old_lines, turns) : 0;
        for (int level = 0; level < CACHE_LEVELS; level++)
            stream->misses[level] *=
                lost[level] * (var >= 0 ? turns : 1) + (1 - lost[level]) * growth;
    }
}

// If it is packed, each element takes `packed_bytes`.
static Stream *add_stream(Traffic *traffic, const Access *access, double packed_bytes) {
    Stream *stream = &traffic->streams.items[traffic->streams.count++];
    *stream = (Stream){.access = access, .density = packed_bytes / CACHE_LINE_BYTES};
    measure(traffic, stream);
    stream->fronts = stream->footprint.runs;
    for (int level = 0; level < CACHE_LEVELS; level++)
        stream->misses[level] = stream->lines;
    return stream;
}

double sweep_cycles(const Nest *setting, int workers, double bytes, double run_lines) {
    double cycles = 0;
    for (int level = 0; level < CACHE_LEVELS; level++)
        cycles += missed_share(setting, level, bytes) *
                  (line_cycles(setting, level, workers) +
                   waiting_cycles(setting, level, run_lines, run_lines));
    return cycles;
}

// Instructions to copy one element into a pack.
static double copy_cycles(const Nest *nest, const Schedule *schedule, const Access *access) {
    // The pack's last axis is the vector's, or else that of a tiled variable.
    int last = has_var(access->uses, schedule->vector) ? schedule->vector : -1;
    for (int i = nest->vars.count - 1; i >= 0 && last < 0; i--)
        if (has_var(access->uses, i) && i < nest->outputs && schedule->tile[i] > 1)
            last = i;
    bool is_plain = last < 0 || abs64(access->stride[last]) == 1 ||
                    (has_var(access->windowed, last) && abs64(access->stride[last]) <= 4);
    double width = last < 0 ? nest->lanes : (double)min64(schedule->tile[last], nest->lanes);
    const Core *core = &nest->target->core;
    double turns = fmax((double)(nest->lanes * nest->element_bytes) / core->vector_bytes, 1);
    double shuffles = is_plain ? 0 : nest->costs->transpose * log2(nest->lanes);
    return halo_growth(nest, schedule, access) * turns *
           (nest->costs->copy + shuffles / core->shuffle_ports) / width;
}

double least_packing_cycles(const Nest *nest, const Schedule *schedule, const Access *access) {
    if (access->tensor->is_constant)
        return 0;
    return footprint_of(access, nest->extent).elements * copy_cycles(nest, schedule, access);
}

// `foreseen` is the share of the operand that the code has prefetched.
static double packing_cycles(const Nest *nest, const Schedule *schedule, const Access *access,
                             double foreseen) {
    if (packing_of(nest, schedule, access) == PACK_NONE || access->tensor->is_constant)
        return 0;
    bool is_ahead = packing_of(nest, schedule, access) == PACK_AHEAD;
    int64_t box[MAX_VARS];
    double copies = 1;
    for (int v = 0; v < nest->vars.count; v++) {
        box[v] = is_ahead ? nest->extent[v] : min64(schedule->block[v], nest->extent[v]);
        copies *= (double)ceil_div(nest->extent[v], box[v]);
    }
    Footprint source = footprint_of(access, box);
    double lines = count_lines(access, source), bytes = source.elements * access->element_bytes;
    double reading =
        lines * sweep_cycles(nest, schedule->workers, (double)tensor_bytes(access->tensor),
                             lines / source.runs);
    reading += foreseen * (lines * line_cycles(nest, 0, schedule->workers) - reading);
    double writing = bytes / CACHE_LINE_BYTES * halo_growth(nest, schedule, access) *
                     sweep_cycles(nest, schedule->workers, 2 * bytes, 8);
    double start = is_ahead ? 100 + (schedule->workers > 1 ? nest->costs->wake : 0) : 40;
    copies /= is_ahead && nest->stage->region ? var_points(nest->stage->region->blocks) : 1;
    return copies * (source.elements * copy_cycles(nest, schedule, access) +
                     nest->costs->pack_traffic * (reading + writing) + start);
}

// What one tile touches.
static void start_traffic(Traffic *traffic, const Schedule *schedule) {
    const Nest *nest = traffic->nest;
    for (int v = 0; v < nest->vars.count; v++)
        traffic->box[v] = min64(schedule->tile[v], nest->extent[v]);
    for (int a = 0; a < MAX_MODELLED && a < nest->accesses.count - 1; a++) {
        const Access *access = &nest->accesses.items[a];
        if (packing_of(nest, schedule, access) == PACK_NONE) {
            add_stream(traffic, access, 0);
            continue;
        }
        double bytes = access->element_bytes * halo_growth(nest, schedule, access);
        add_stream(traffic, access, bytes)->fronts =
            (double)count_streams(nest, schedule, access, &(VarSet){0});
    }
    add_stream(traffic, store_of(nest), 0)->bypasses = streams_stores(nest, schedule);
    if (total_blocks(nest, schedule, reduction_vars(nest)) > 1) {
        int sums = schedule->vector >= nest->outputs ? nest->lanes : 1;
        Stream *partial = add_stream(traffic, store_of(nest), sums * nest->element_bytes);
        partial->is_partial_sums = true;
        partial->fronts = 1;
    }
}

// Accounts for a nest of loops, innermost first, that widen each variable to its limit.
static void widen_to(Traffic *traffic, const int *order, const int64_t *limits) {
    for (int i = traffic->nest->vars.count - 1; i >= 0; i--) {
        int v = order[i];
        int64_t values = min64(limits[v], traffic->nest->extent[v]);
        if (values > traffic->box[v])
            widen(traffic, v, values, (double)values / (double)traffic->box[v], 1);
    }
}

// Called when the loops so far are those of one block. The next must fit in beside it.
static void foresee_streams(Traffic *traffic, const Schedule *schedule) {
    const Nest *nest = traffic->nest;
    double lines = 0;
    EACH (stream, traffic->streams) {
        stream->foreseen =
            !stream->is_partial_sums && blocks_per_prefetch(nest, schedule, stream->access) > 0;
        lines += stream->bypasses
                     ? 0
                     : stream->lines * (1 + stream->foreseen * (1 + (stream->density > 0)));
    }
    EACH (stream, traffic->streams) {
        if (stream->foreseen == 0)
            continue;
        Stream source = {.access = stream->access,
                         .footprint = footprint_of(stream->access, traffic->box)};
        source.lines = count_lines(source.access, source.footprint);
        stream->foreseen = 1 - fmax(missed_share(nest, 1, lines * CACHE_LINE_BYTES),
                                    evicted_share(nest, 1, conflict_fullness(nest, &source, 1)));
        stream->overhead =
            1 + nest->costs->prefetched_run * source.footprint.runs / source.lines +
            nest->costs->prefetch_distance *
                fmin(lines * CACHE_LINE_BYTES / (double)nest->target->core.caches[1].bytes, 1);
    }
}

static void charge_bypass(const Nest *nest, const Schedule *schedule, const Stream *stream,
                          MemoryCost *cost) {
    for (int level = 0; level < CACHE_LEVELS; level++)
        cost->streaming +=
            stream->lines * line_cycles(nest, level, schedule->workers) * nest->costs->streamed *
            (1 + nest->costs->streamed_run * stream->runs.unforeseen[CACHE_LEVELS - 1]);
}

static void charge_stream(const Nest *nest, const Schedule *schedule, const Stream *stream,
                          MemoryCost *cost) {
    const Access *access = stream->access;
    const CostConstants *costs = nest->costs;
    bool is_unprefetched = packing_of(nest, schedule, access) == PACK_AHEAD &&
                           !prefetch_turns(nest, schedule, access) &&
                           !is_streamed_pack(nest, schedule, access);
    double moves = access == store_of(nest) ? costs->store : 1;
    cost->prefetches += stream->overhead > 0 ? stream->misses[1] * costs->prefetch : 0;
    for (int level = 0; level < CACHE_LEVELS; level++) {
        double foreseen = level > 0 ? stream->foreseen * stream->misses[level] : 0;
        double misses = stream->misses[level] - foreseen,
               line = line_cycles(nest, level, schedule->workers), moving = misses * line;
        cost->streaming += foreseen * line * moves * costs->prefetched[level] * stream->overhead;
        // Lines that no prefetcher follows come only as fast as the core keeps misses in flight.
        double unfollowed = stream->runs.unforeseen[level] - stream->runs.in_memory;
        moving += misses * unfollowed * nest->target->core.caches[level].latency / costs->in_flight;
        cost->misses[level] += moving * moves;
        cost->waiting += misses * (access == store_of(nest) ? costs->store_waiting[level] : 1) *
                         waiting_cycles(nest, level, 1 / stream->runs.unforeseen[level],
                                        1 / stream->clusters.unforeseen[level]);
        cost->waiting += is_unprefetched && level > 0 ? costs->unprefetched * moving : 0;
    }
}

// The prefetchers run only so far ahead of each front, so few fronts keep few misses in flight.
static double starved_cycles(const Traffic *traffic, int level) {
    double all = 0, crowding = 0;
    EACH (stream, traffic->streams) {
        double misses =
            stream->bypasses ? 0 : stream->misses[level] * (level > 0 ? 1 - stream->foreseen : 1);
        all += misses;
        crowding += misses * misses / fmin(stream->fronts, ENOUGH_FRONTS);
    }
    const Nest *nest = traffic->nest;
    return all > 0 ? crowding / all * nest->costs->lone_front[level] *
                         nest->target->core.caches[level].latency
                   : 0;
}

MemoryCost memory_cost(const Nest *nest, const Schedule *schedule) {
    Stream streams[MAX_MODELLED + 2]; // the store and the partial sums too
    Traffic traffic = {.nest = nest, .streams.items = streams};
    start_traffic(&traffic, schedule);
    widen_to(&traffic, schedule->order, schedule->block);
    if (schedule->prefetches)
        foresee_streams(&traffic, schedule);
    traffic.is_past_tiles = true;
    widen_to(&traffic, nest->block_order, nest->extent);
    widen(&traffic, -1, 0, 1, schedule->workers);

    MemoryCost cost = {0};
    EACH (stream, traffic.streams)
        (stream->bypasses ? charge_bypass : charge_stream)(nest, schedule, stream, &cost);
    for (int level = 0; level < CACHE_LEVELS; level++)
        cost.misses[level] += starved_cycles(&traffic, level);
    for (int a = 0; a < pack_count(nest); a++)
        cost.packing +=
            packing_cycles(nest, schedule, &nest->accesses.items[a], streams[a].foreseen);
    return cost;
}
