// What running generated code needs: a table of steps, memory and threads.
//
// This folder is also pasted into each header that `texc compile` writes. So it is written in what
// C and C++ share, and every name outside a function has one of the three prefixes below. Pasting
// extends them with a checksum, which keeps the names apart from those of other versions.
#ifndef RT_RUNTIME_H
#define RT_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef RT_LINKAGE
#define RT_LINKAGE extern
#endif

enum { RT_MAX_WORKERS = 512, RT_ALIGNMENT = 64, RT_SPARE_WORKSPACES = 16 };

// The machine

RT_LINKAGE double rt_seconds(void);
// The CPUs that the calling thread may run on.
RT_LINKAGE int rt_affinity_cpus(void);
RT_LINKAGE int rt_current_cpu(void); // or -1
// Moves the calling thread to another of them, and leaves it free to come back.
RT_LINKAGE void rt_leave_cpu(int cpu);
// These also obey the process's cgroups. `root` is where /proc and /sys are found: "" but in tests.
RT_LINKAGE int rt_default_threads(const char *root);
RT_LINKAGE double rt_memory_limit(const char *root);
// AVX-VNNI, or ARM's dot products, which not every compiler's __builtin_cpu_supports knows.
RT_LINKAGE bool rt_has_dot_products(void);

// Memory

enum { RT_LARGE_BYTES = 1 << 20 };

// Zeroed and aligned to RT_ALIGNMENT, on huge pages if it is large; NULL if it does not fit.
RT_LINKAGE void *rt_allocate(size_t bytes);
RT_LINKAGE void rt_free(void *memory, size_t bytes);

// Floating-point modes

// Gives this thread those that generated code needs, and returns those that it had.
RT_LINKAGE uint64_t rt_set_kernel_modes(void);
RT_LINKAGE void rt_restore_modes(uint64_t modes);

// Threads

typedef void RtFunction(void *const *buffers, int64_t first, int64_t end, void *scratch);

typedef struct {
    RtFunction *function;
    void *const *buffers;
    int64_t tasks;
    char *scratch; // worker w has the part from w * scratch_bytes on
    size_t scratch_bytes;
    int workers;        // at most `tasks` and RT_MAX_WORKERS
    int64_t first_task; // as the function numbers them
} RtJob;

// Does some of the tasks on this thread, which has the kernel's modes.
static inline void rt_do_tasks(const RtJob *job, int worker, int64_t first, int64_t end) {
    job->function(job->buffers, job->first_task + first, job->first_task + end,
                  job->scratch + (size_t)worker * job->scratch_bytes);
}

// Does each task once. The caller is worker 0, and does alone whatever no other thread can take.
RT_LINKAGE void rt_pool_run(const RtJob *job);

typedef void RtParallelFor(void *state, int count, void (*work)(void *argument, int i),
                           void *argument);

// The same on the threads of `parallel_for`, whatever their modes, in place of the pool's.
RT_LINKAGE void rt_borrowed_run(const RtJob *job, RtParallelFor *parallel_for, void *state);

// Steps

// With RT_SHARED, the table's constants are a list of addresses.
typedef enum { RT_INPUT, RT_OUTPUT, RT_CONSTANTS, RT_WORKSPACE, RT_SHARED } RtArea;

typedef struct {
    RtArea area;
    int64_t offset; // which input, output or address, or how many bytes into the area
} RtSlot;

typedef struct {
    RtFunction *function;
    int64_t tasks;
    int workers;
    int slot_count;
    const RtSlot *slots; // one for each of the function's buffers
    int check;           // the slot of an int32_t that fails the run if it is positive, or -1
    int region_steps;    // if it begins a region: each task goes through this many steps in turn
    int shares_turns;    // whether workers share the tasks of each turn, rather than runs of turns
    int64_t turns;       // of a region: how many tasks go in order
} RtStep;

typedef struct {
    size_t bytes; // 0 for one that is not used
    size_t element_bytes;
} RtBuffer;

typedef struct {
    const RtStep *steps;
    int step_count;
    int input_count, output_count;
    const RtBuffer *buffers; // each input, then each output
    const void *constants;
    size_t constant_bytes;
    size_t tensor_bytes;  // of the workspace
    size_t scratch_bytes; // for each worker
    int workers, slots;   // the most that any step has, or any region
    // For each input, when it is last read, and for each output, when it is first written. An
    // output may be the very buffer of an input whose turn is no later. NULL if none may.
    const int *turns;
} RtTable;

// The workspaces that no run is using. A zeroed one is empty.
typedef struct {
    void *spares[RT_SPARE_WORKSPACES];
} RtWorkspaces;

// All but the buffers may be left zero.
typedef struct {
    const void *const *inputs;
    void *const *outputs;
    int threads;     // at most this many
    void *workspace; // rt_workspace_bytes long, at any address
    RtParallelFor *parallel_for;
    void *state;
    double *seconds; // receives the time of each step
} RtCall;

// An object's functions return these numbers, so they never change.
typedef enum {
    RT_DONE,
    RT_NULL_BUFFER,
    RT_MISALIGNED,
    RT_OVERLAP,
    RT_NO_MEMORY,
    RT_WRONG_CPU,
    RT_OUT_OF_RANGE
} RtStatus;

typedef struct {
    RtStatus status;
    int buffer, other; // at fault, counting the inputs, the outputs and then the workspace
    int step;          // whose check failed
} RtResult;

RT_LINKAGE size_t rt_workspace_bytes(const RtTable *table);
// Whether the call's buffers are there, aligned and apart. rt_run begins with this.
RT_LINKAGE RtResult rt_check_buffers(const RtTable *table, const RtCall *call);
// Any number of threads may run one table with the same `workspaces`.
RT_LINKAGE RtResult rt_run(const RtTable *table, RtWorkspaces *workspaces, const RtCall *call);
RT_LINKAGE void rt_free_workspaces(const RtTable *table, RtWorkspaces *workspaces);

// Objects

// What one keeps between runs. A zeroed one is empty.
typedef struct {
    RtWorkspaces workspaces;
    void *constants; // a copy of large ones
    int readers;     // runs that may be reading it
    int default_threads;
} RtObject;

RT_LINKAGE RtStatus rt_run_object(const RtTable *table, RtObject *object, RtCall call);
// Other threads may still be running it, as when the process exits.
RT_LINKAGE void rt_free_object(const RtTable *table, RtObject *object);

#endif
