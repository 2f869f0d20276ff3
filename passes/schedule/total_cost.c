// Instructions, memory and threads together.
#include <math.h>

#include "passes/schedule/cost.h"

enum { MANY_TASKS = 6 }; // for each worker
#define LONG_TASK 2e8    // cycles

// A smooth maximum: the 4-norm.
static double overlapped_cycles(double compute, double memory) {
    return sqrt(sqrt(compute * compute * compute * compute + memory * memory * memory * memory));
}

double with_traffic(const Nest *setting, double compute, double moving) {
    return overlapped_cycles(compute, moving) + setting->costs->exposed[1] * fmin(compute, moving);
}

double roofline_cycles(const Nest *setting, double operations, double elements, double resident) {
    const Core *core = &setting->target->core;
    double lanes =
        (double)min64(setting->target->vector_bytes, core->vector_bytes) / setting->element_bytes;
    double lines = elements * setting->element_bytes / CACHE_LINE_BYTES;
    return overlapped_cycles(
               operations / core->fma_ports / lanes,
               lines * sweep_cycles(setting, 1, resident * setting->element_bytes, LONG_RUN)) +
           elements / core->load_ports / lanes;
}

// Starting tasks and loops, and carrying sums from one block of the reduction to the next.
static double block_cycles(const Nest *nest, const Schedule *schedule, double tasks) {
    double passes = total_blocks(nest, schedule, reduction_vars(nest));
    double vectors = 1, loop_starts = 0, tiles = 1;
    for (int i = 0; i < nest->outputs; i++) {
        int v = schedule->order[i];
        vectors *= (double)nest->extent[v] /
                   (v == schedule->vector ? (double)min64(nest->lanes, nest->extent[v]) : 1);
        loop_starts += tiles_per_block(schedule, v) > 1 ? tiles : 0;
        tiles *= (double)tiles_per_block(schedule, v);
    }
    return tasks * passes * (nest->costs->task_start + nest->costs->loop_start * loop_starts) +
           (passes - 1) *
               (nest->costs->partial_vector * vectors + nest->costs->partial_tile * tasks * tiles);
}

// Load imbalance: the share of the work that falls to the worker that ends last.
static double longest_share(const Nest *nest, const Schedule *schedule, double tasks) {
    double full_task = 1, workers = schedule->workers;
    for (int v = 0; v < nest->outputs; v++)
        full_task *= fmin((double)schedule->block[v] / (double)nest->extent[v], 1);
    // With many tasks, stealing evens out all but part of the last. Cores are never equally fast,
    // so short tasks are always worth a little.
    double left_over = full_task * (tasks >= MANY_TASKS * workers ? 0.3 : 1);
    return fmin(ceil(tasks / workers) * full_task, (1 + left_over * (workers - 1)) / workers) +
           0.03 * full_task;
}

// Moving intermediate tensors between cores. Every stage is assumed to divide a tensor among the
// threads by its outermost axis, so one that divides it otherwise pays for each line.
static double exchange_cycles(const Nest *nest, const Schedule *schedule) {
    const int *order = nest->block_order;
    int shared_out = -1;
    for (int i = nest->outputs - 1; i >= 0; i--)
        shared_out = block_count(nest, schedule, order[i]) > 1 ? order[i] : shared_out;
    double bytes = 0;
    EACH (access, nest->accesses) {
        const Tensor *tensor = access->tensor;
        int outermost = -1;
        EACH (v, access->by_stride)
            outermost = *v < nest->outputs ? *v : outermost;
        if (!tensor->is_input && !tensor->is_output && !tensor->is_constant &&
            outermost != shared_out)
            bytes += footprint_of(access, nest->extent).elements * access->element_bytes;
    }
    return fmin(bytes, (double)nest->target->core.caches[CACHE_LEVELS - 1].bytes / 2) /
           CACHE_LINE_BYTES * nest->costs->exchange *
           nest->target->core.caches[CACHE_LEVELS - 2].latency;
}

double total_cycles(const Nest *nest, const Schedule *schedule, double tile_cycles) {
    MemoryCost memory = memory_cost(nest, schedule);
    double tasks = total_blocks(nest, schedule, output_vars(nest));
    double compute = tile_cycles + block_cycles(nest, schedule, tasks) + memory.prefetches;
    double moving = memory.streaming, exposed = moving * nest->costs->exposed_stream;
    for (int level = 0; level < CACHE_LEVELS; level++) {
        moving += memory.misses[level];
        exposed += memory.misses[level] * nest->costs->exposed[level];
    }
    double cycles = overlapped_cycles(compute, moving);
    cycles +=
        (moving > compute ? exposed * compute / moving : exposed) + memory.waiting + memory.packing;
    cycles += schedule->workers > 1 ? exchange_cycles(nest, schedule) : 0;
    // A run can be interrupted only between tasks.
    if (cycles / tasks > LONG_TASK && !nest->stage->region)
        cycles *= 1 + 0.01 * log2(cycles / tasks / LONG_TASK);
    if (schedule->workers == 1)
        return cycles;
    return cycles * longest_share(nest, schedule, tasks) + nest->costs->wake;
}
