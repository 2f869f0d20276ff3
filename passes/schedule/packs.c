// The shape of a pack, which the cost model and the lowering must agree on.
#include "passes/analysis.h"
#include "passes/schedule/schedule.h"

enum {
    MAX_PREFETCH_TURNS = 64, // with more, the misses of the first no longer matter
    MAX_STREAMS = 8,         // that one pack is cut into
    MAX_PREFETCH_LINES = 4,  // in one step of the reduction
};

// A tile that has its own copy of the halo reads one run, which is worth this much more memory.
static const double max_halo_growth = 1.7;

static double growth_along(const Nest *nest, const Schedule *schedule, const Access *access,
                           int var) {
    const Value *load = padded_load(access->operand);
    EACH (subscript, load->indices) {
        double step = (double)abs64(index_coefficient(*subscript, nest->vars.items[var]));
        double span = (double)(interval_length((*subscript)->range));
        if (step > 0)
            return 1 +
                   (span - step * (double)nest->extent[var]) / (step * (double)schedule->tile[var]);
    }
    return 1;
}

VarSet haloed_vars(const Nest *nest, const Schedule *schedule, const Access *access) {
    EACH (v, access->by_stride)
        if (*v < nest->outputs && has_var(access->windowed, *v) && schedule->tile[*v] > 1 &&
            growth_along(nest, schedule, access, *v) <= max_halo_growth)
            return only_var(*v);
    return 0;
}

double halo_growth(const Nest *nest, const Schedule *schedule, const Access *access) {
    VarSet haloed = haloed_vars(nest, schedule, access);
    return haloed ? growth_along(nest, schedule, access, first_var(haloed)) : 1;
}

// Whether it is a whole pack that comes from beyond the core's own caches.
static bool is_far_pack(const Nest *nest, const Schedule *schedule, const Access *access) {
    int64_t cache = nest->target->core.caches[1].bytes;
    bool is_far = 2 * tensor_bytes(access->tensor) > cache ||
                  (access->tensor->is_constant && nest->constant_bytes > (double)cache);
    return is_far && packing_of(nest, schedule, access) == PACK_AHEAD && !access->windowed;
}

bool is_streamed_pack(const Nest *nest, const Schedule *schedule, const Access *access) {
    for (int v = 0; v < nest->outputs; v++)
        if (!has_var(access->uses, v) && tile_count(nest, schedule, v) > 1)
            return false;
    return is_far_pack(nest, schedule, access);
}

int64_t count_streams(const Nest *nest, const Schedule *schedule, const Access *access,
                      VarSet *vars) {
    int64_t streams = 1;
    bool is_streamed = nest->choices->is_streamed[access - nest->accesses.items] ||
                       is_streamed_pack(nest, schedule, access);
    for (int v = 0; v < nest->vars.count && is_streamed; v++)
        if (v != schedule->vector && has_var(access->uses, v) &&
            streams * schedule->tile[v] <= MAX_STREAMS) {
            streams *= schedule->tile[v];
            *vars |= only_var(v);
        }
    return streams;
}

bool has_far_rows(const Nest *nest, const Schedule *schedule, const Access *access) {
    return access->position->has_data && schedule->vector >= 0 &&
           access->in_reduction == (nest->reduction != NULL) &&
           !has_var(access->nonaffine | nest->open, schedule->vector) &&
           access->stride[schedule->vector] == 1 &&
           tensor_bytes(access->tensor) > nest->target->core.caches[1].bytes;
}

int64_t prefetch_turns(const Nest *nest, const Schedule *schedule, const Access *access) {
    if (!is_far_pack(nest, schedule, access))
        return 0;
    double cache = (double)nest->target->core.caches[1].bytes / access->element_bytes;
    double turns = 1, panel = 1, step = 1;
    for (int i = 0; i < nest->vars.count; i++) {
        int v = schedule->order[i];
        if (!has_var(access->uses, v)) {
            turns *= v < nest->outputs ? (double)tiles_per_block(schedule, v) : 1;
            continue;
        }
        step *= (double)schedule->tile[v];
        panel *= (double)(turns > 1 ? schedule->block[v] : schedule->tile[v]);
    }
    bool pays = turns > 1 && turns <= MAX_PREFETCH_TURNS && panel <= cache / 3 &&
                step / turns * access->element_bytes <= MAX_PREFETCH_LINES * CACHE_LINE_BYTES;
    return pays ? (int64_t)turns : 0;
}
