// A schedule in words, for `texc show --as schedule`.
#include <inttypes.h>

#include "ir/print/print.h"
#include "ir/print/spelling.h"
#include "passes/schedule/cost.h"
#include "passes/schedule/scheduler.h"

enum { MAX_SHOWN = 5 }; // of the candidates that were not taken

static const char *var_name(const Nest *nest, int var) {
    return name_text(nest->context, nest->vars.items[var]->name);
}

static const char *describe_tile(const Nest *nest, const Schedule *schedule) {
    Text text = {0};
    append(nest->context, &text, "vectors along %s, tile", var_name(nest, schedule->vector));
    for (int v = 0; v < nest->vars.count; v++)
        if (schedule->tile[v] > 1)
            append(nest->context, &text, " %s:%" PRId64 "%s", var_name(nest, v), schedule->tile[v],
                   v == schedule->shared ? " (sharing loads)" : "");
    return text.chars;
}

static const char *describe_loops(const Nest *nest, const Schedule *schedule) {
    Context *context = nest->context;
    Text text = {0};
    const int *block_order = nest->block_order;
    append(context, &text, "blocks");
    size_t empty = text.length;
    for (int i = 0; i < nest->vars.count; i++)
        if (block_count(nest, schedule, block_order[i]) > 1)
            append(context, &text, " %s:%" PRId64, var_name(nest, block_order[i]),
                   schedule->block[block_order[i]]);
    append(context, &text, "%s, loops", text.length == empty ? " none" : "");
    empty = text.length;
    for (int i = 0; i < nest->vars.count; i++)
        if (tiles_per_block(schedule, schedule->order[i]) > 1)
            append(context, &text, " %s", var_name(nest, schedule->order[i]));
    append(context, &text, "%s", text.length == empty ? " none" : "");
    EACH (access, nest->accesses) {
        Packing packing = packing_of(nest, schedule, access);
        if (packing != PACK_NONE)
            append(context, &text, ", %s packed %s", name_text(context, access->tensor->name),
                   packing == PACK_IN_BLOCK      ? "in each block"
                   : access->tensor->is_constant ? "once"
                                                 : "ahead");
    }
    append(context, &text, "%s%s", schedule->prefetches ? ", next block prefetched" : "",
           streams_stores(nest, schedule) ? ", stores streamed" : "");
    append(context, &text, ", %d thread%s", schedule->workers, schedule->workers > 1 ? "s" : "");
    return text.chars;
}

const char *explain_schedule(Candidates candidates, int chosen) {
    static const char *const methods[] = {
        [BY_PACKING] = "packed in as padding",
        [BY_ADDRESSING] = "clamps a tile's addresses",
        [BY_CLIPPING] = "clips a loop",
        [BY_PEELING] = "built into the tiles at the edge",
        [BY_BRANCHING] = "clips a loop, and is tested in the tiles that cross it",
        [BY_TESTING] = "tested in the tiles at the edge"};
    const Nest *nest = candidates.nest;
    Context *context = nest->context;
    const Schedule *schedules = candidates.schedules.items, *schedule = &schedules[chosen];
    if (schedule->vector < 0)
        return "one element\n";

    Text text = {0};
    append(context, &text, "%s\n%s\n", describe_tile(nest, schedule),
           describe_loops(nest, schedule));
    EACH (condition, nest->conditions)
        append(context, &text, "%s >= 0: %s\n", index_text(context, condition->index),
               methods[resolve_condition(nest, schedule, condition).method]);

    MemoryCost memory = memory_cost(nest, schedule);
    append(context, &text,
           "estimate %.3g cycles: instructions %.3g, misses in L1 %.3g, L2 %.3g, L3 %.3g, "
           "waiting %.3g, packing %.3g",
           schedule->cycles, tile_cost(nest, schedule).cycles, memory.misses[0], memory.misses[1],
           memory.misses[2], memory.waiting, memory.packing);
    if (memory.streaming > 0)
        append(context, &text, ", streaming %.3g", memory.streaming);
    append(context, &text, "\n");
    for (int i = 0; i < candidates.schedules.count && i <= MAX_SHOWN; i++)
        if (i != chosen)
            append(context, &text, "not taken, %.2fx: %s; %s\n",
                   schedules[i].cycles / schedule->cycles, describe_tile(nest, &schedules[i]),
                   describe_loops(nest, &schedules[i]));
    return text.chars;
}
