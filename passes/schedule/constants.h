// The cost constants: what the cost model cannot derive from a core record. They are the same for
// every core, and bench/model fits them to timings. They are cycles unless said otherwise.
#ifndef TEXC_PASSES_SCHEDULE_CONSTANTS_H
#define TEXC_PASSES_SCHEDULE_CONSTANTS_H

#include "ir/core.h"

// Each has the value that the fit starts from and is drawn towards. EACH_LEVEL has one for a miss
// in each cache.
#define COST_CONSTANTS(ONE, EACH_LEVEL)                                                            \
    ONE(issue_share, 0.65)  /* of a core's issue width that a loop sustains */                     \
    ONE(shuffle_share, 0.9) /* likewise, of its shuffle ports */                                   \
    ONE(interference, 0.7)  /* issue slots lost to what is not arithmetic */                       \
    ONE(short_chain, 0.04)  /* share lost when the sums barely hide the latency */                 \
    ONE(shared_steps, 0.04) /* share lost when neighbours add to the same sums */                  \
    ONE(line_crossing, 0.5) /* extra loads for one that straddles two lines */                     \
    ONE(mask, 0.5)          /* shuffles for each load of a masked tile */                          \
    ONE(loop_start, 2)                                                                             \
    ONE(tile_start, 2)                                                                             \
    ONE(task_start, 50)                                                                            \
    ONE(partial_vector, 1.5)          /* of carrying a vector of sums to the next block */         \
    ONE(partial_tile, 10)             /* more, for each tile */                                    \
    ONE(first_fill, 0.8)              /* share of the time of a first-level miss that counts */    \
    EACH_LEVEL(run, 0.05, 0.03, 0.06) /* latencies, until a run of misses is prefetched */         \
    EACH_LEVEL(cluster, 0.12, 0.02, 0.03)       /* more, if it is far from the others */           \
    EACH_LEVEL(runs, 32, 10, 24)                /* how many the prefetchers follow at once */      \
    EACH_LEVEL(clusters, 20, 16, 16)            /* likewise */                                     \
    EACH_LEVEL(lone_front, 0.005, 0.003, 0.015) /* latencies a line, if read at one place */       \
    ONE(in_flight, 24)                          /* misses that overlap without a prefetcher */     \
    EACH_LEVEL(exposed, 0.02, 0.3, 0.25) /* share of memory time that computing cannot hide */     \
    ONE(unprefetched, 0.25)              /* more, if a pack's next panel is not prefetched */      \
    ONE(prefetch, 0.7)                   /* of the instruction */                                  \
    EACH_LEVEL(prefetched, 1, 1.2, 0.9)  /* a prefetched miss's time, over that of a plain one */  \
    ONE(prefetch_distance, 0.3)          /* more, for each second cache that a block fills */      \
    ONE(prefetched_run, 1.5)             /* lines more, for each run */                            \
    ONE(streamed, 1.1)                   /* likewise, of a line that is stored past the caches */  \
    ONE(streamed_run, 0.8)                                                                         \
    ONE(exposed_stream, 0.15) /* share of the time of both that computing cannot hide */           \
    EACH_LEVEL(store_waiting, 1.5, 1, 1) /* the waiting for a store's misses, over a load's */     \
    ONE(store, 1.2)                      /* lines moved for each that is written */                \
    ONE(first_eviction, 0.5)             /* how full a cache is when reuse starts to fail */       \
    ONE(eviction_spread, 0.75)           /* and how much fuller when it has ended */               \
    ONE(conflict, 0.65)                  /* how full its sets seem, for each way in use */         \
    ONE(copy, 1.3)                       /* of a vector into a pack */                             \
    ONE(transpose, 0.5)                  /* shuffles more, for each halving of its lanes */        \
    ONE(pack_traffic, 1)                 /* a pack's memory time, over that of a plain sweep */    \
    ONE(exchange, 0.17)                  /* latencies, for a line from another core */             \
    ONE(wake, 4000)                      /* to start and join other workers */

typedef struct CostConstants {
#define ONE(name, prior) double name;
#define EACH_LEVEL(name, ...) double name[CACHE_LEVELS];
    COST_CONSTANTS(ONE, EACH_LEVEL)
#undef ONE
#undef EACH_LEVEL
} CostConstants;

extern const CostConstants FITTED_COSTS;

#endif
