// Runs a table of steps. A workspace holds the tensors, each worker's scratch, and then the
// addresses of a step's buffers if they are too many for the stack.
#include "runtime/runtime.h"

#include <string.h>

enum { RT_STACK_SLOTS = 32 };

typedef struct {
    const RtTable *table;
    const RtCall *call;
    char *workspace, *scratch;
    uint64_t own_modes; // the caller's
} RtRun;

static size_t rt_whole_lines(size_t bytes) {
    return bytes + -bytes % RT_ALIGNMENT;
}

static size_t rt_scratch_offset(const RtTable *table, int worker) {
    return rt_whole_lines(table->tensor_bytes) +
           (size_t)worker * rt_whole_lines(table->scratch_bytes);
}

static size_t rt_aligned_workspace_bytes(const RtTable *table) {
    size_t slots = table->slots > RT_STACK_SLOTS ? (size_t)table->slots : 0;
    return rt_scratch_offset(table, table->workers) + slots * sizeof(void *);
}

size_t rt_workspace_bytes(const RtTable *table) {
    size_t bytes = rt_aligned_workspace_bytes(table);
    return bytes > 0 ? bytes + RT_ALIGNMENT : 0;
}

static void *rt_take_workspace(const RtTable *table, RtWorkspaces *workspaces) {
    for (int i = 0; i < RT_SPARE_WORKSPACES; i++) {
        void *spare = __atomic_exchange_n(&workspaces->spares[i], NULL, __ATOMIC_ACQUIRE);
        if (spare)
            return spare;
    }
    return rt_allocate(rt_aligned_workspace_bytes(table));
}

static void rt_return_workspace(const RtTable *table, RtWorkspaces *workspaces, void *workspace) {
    for (int i = 0; workspace && i < RT_SPARE_WORKSPACES; i++)
        workspace = __atomic_exchange_n(&workspaces->spares[i], workspace, __ATOMIC_ACQ_REL);
    if (workspace)
        rt_free(workspace, rt_aligned_workspace_bytes(table));
}

void rt_free_workspaces(const RtTable *table, RtWorkspaces *workspaces) {
    for (int i = 0; i < RT_SPARE_WORKSPACES; i++)
        rt_free(__atomic_exchange_n(&workspaces->spares[i], NULL, __ATOMIC_ACQUIRE),
                rt_aligned_workspace_bytes(table));
}

static void *rt_slot_address(const RtRun *run, RtSlot slot) {
    const RtCall *call = run->call;
    switch (slot.area) {
    case RT_INPUT: return call->inputs ? (void *)call->inputs[slot.offset] : NULL;
    case RT_OUTPUT: return call->outputs ? call->outputs[slot.offset] : NULL;
    case RT_CONSTANTS: return (char *)run->table->constants + slot.offset;
    case RT_SHARED: return ((void *const *)run->table->constants)[slot.offset];
    default: return run->workspace + slot.offset;
    }
}

static void rt_run_tasks(const RtRun *run, RtFunction *function, void *const *buffers,
                         int64_t first, int64_t count, int workers) {
    const RtCall *call = run->call;
    workers = call->threads > 0 && call->threads < workers ? call->threads : workers;
    workers = count < workers ? (int)count : workers;
    RtJob job = {function, buffers, count, run->scratch, rt_whole_lines(run->table->scratch_bytes),
                 workers,  first};
    if (workers == 1) {
        rt_do_tasks(&job, 0, 0, count);
    } else if (workers > 1 && call->parallel_for) {
        // The caller's code runs in the caller's modes, which any thread that it starts will
        // inherit.
        rt_restore_modes(run->own_modes);
        rt_borrowed_run(&job, call->parallel_for, call->state);
        rt_set_kernel_modes();
    } else if (workers > 1) {
        rt_pool_run(&job);
    }
}

typedef struct {
    const RtStep *steps;
    void *const *buffers; // those of each step in turn
    double *seconds;      // of each step, or NULL
} RtRegion;

// Its one buffer is the region. Only the call that has the first block adds to the seconds.
static void rt_run_blocks(void *const *argument, int64_t first, int64_t end, void *scratch) {
    const RtRegion *region = (const RtRegion *)*argument;
    double *seconds = first == 0 ? region->seconds : NULL;
    for (int64_t task = first * region->steps->turns; task < end * region->steps->turns; task++) {
        void *const *buffers = region->buffers;
        for (int i = 0; i < region->steps->region_steps; i++) {
            double start = seconds ? rt_seconds() : 0;
            region->steps[i].function(buffers, task, task + 1, scratch);
            buffers += region->steps[i].slot_count;
            if (seconds)
                seconds[i] += rt_seconds() - start;
        }
    }
}

static void rt_share_turns(const RtRun *run, const RtRegion *region) {
    for (int64_t turn = 0; turn < region->steps->turns; turn++) {
        void *const *buffers = region->buffers;
        for (int i = 0; i < region->steps->region_steps; i++) {
            const RtStep *step = &region->steps[i];
            double start = region->seconds ? rt_seconds() : 0;
            int64_t tasks = step->tasks / region->steps->turns;
            rt_run_tasks(run, step->function, buffers, turn * tasks, tasks, step->workers);
            buffers += step->slot_count;
            if (region->seconds)
                region->seconds[i] += rt_seconds() - start;
        }
    }
}

// Shares out the time of some steps as one worker spent it.
static void rt_share_time(double *seconds, int count, double whole) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += seconds[i];
    for (int i = 0; i < count; i++)
        seconds[i] = sum > 0 ? whole * seconds[i] / sum : whole / count;
}

// Runs a step, or the `count` steps of the region that it begins.
static void rt_run_step(const RtRun *run, int position, int count, void **buffers) {
    const RtStep *step = &run->table->steps[position];
    double *seconds = run->call->seconds ? run->call->seconds + position : NULL;
    double start = seconds ? rt_seconds() : 0;
    void **buffer = buffers;
    for (const RtStep *each = step; each < step + count; each++)
        for (int slot = 0; slot < each->slot_count; slot++)
            *buffer++ = rt_slot_address(run, each->slots[slot]);

    RtRegion region = {step, buffers, seconds};
    void *argument = &region;
    if (step->shares_turns)
        rt_share_turns(run, &region);
    else if (step->region_steps)
        rt_run_tasks(run, rt_run_blocks, &argument, 0, step->tasks / step->turns, step->workers);
    else
        rt_run_tasks(run, step->function, buffers, 0, step->tasks, step->workers);
    if (seconds)
        rt_share_time(seconds, count, rt_seconds() - start);
}

static RtResult rt_run_steps(const RtTable *table, const RtCall *call, char *workspace) {
    void *few[RT_STACK_SLOTS];
    void **buffers = table->slots > RT_STACK_SLOTS
                         ? (void **)(workspace + rt_scratch_offset(table, table->workers))
                         : few;
    RtRun run = {table, call, workspace, workspace + rt_scratch_offset(table, 0),
                 rt_set_kernel_modes()};
    RtResult result = {RT_DONE, 0, 0, 0};
    if (call->seconds)
        memset(call->seconds, 0, (size_t)table->step_count * sizeof(double));
    for (int i = 0, count; i < table->step_count && result.status == RT_DONE; i += count) {
        const RtStep *step = &table->steps[i];
        count = step->region_steps ? step->region_steps : 1;
        rt_run_step(&run, i, count, buffers);
        if (step->check >= 0 && *(const int32_t *)buffers[step->check] > 0) {
            result.status = RT_OUT_OF_RANGE;
            result.step = i;
        }
    }
    rt_restore_modes(run.own_modes);
    return result;
}

RtResult rt_run(const RtTable *table, RtWorkspaces *workspaces, const RtCall *call) {
    RtResult result = rt_check_buffers(table, call);
    if (result.status != RT_DONE)
        return result;
    char unused = 0, *given = (char *)call->workspace;
    if (rt_aligned_workspace_bytes(table) == 0)
        return rt_run_steps(table, call, &unused);
    if (given)
        return rt_run_steps(table, call, given + -(uintptr_t)given % RT_ALIGNMENT);

    void *workspace = rt_take_workspace(table, workspaces);
    if (workspace)
        result = rt_run_steps(table, call, (char *)workspace);
    else
        result.status = RT_NO_MEMORY;
    rt_return_workspace(table, workspaces, workspace);
    return result;
}
