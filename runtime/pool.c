// The process's thread pool, which balances a job by work stealing.
//
// A job's tasks are cut into units, and each worker is dealt a run of them: the same run every
// time, so that its data is still in its cache. It takes units from the front of its own share,
// then from the back of the others'. A job ends when its units are done, so nobody waits for a
// thread that has not claimed any. A thread looks at the job only while it holds units that it has
// not reported, and so never sees the job change.
#include "runtime/runtime.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RT_OWN_LINES __attribute__((aligned(128))) // CPUs fetch cache lines in pairs
#define RT_SPIN_SECONDS 500e-6                     // before a waiting thread sleeps
#define RT_REGROW_SECONDS 0.1                      // before a pool that is too small tries again
#define RT_SETTLE_SECONDS 2e-3                     // before a thread that has moved does so again

enum { RT_UNITS_PER_WORKER = 32, RT_PAUSES_PER_YIELD = 256 };

typedef struct {
    uint32_t front, end;
} RtUnits;

typedef struct {
    RtJob job;
    uint32_t units;
} RtDeal;

typedef struct RT_OWN_LINES {
    uint32_t share; // the units that are unclaimed: front << 16 | end
    uint32_t is_asleep;
    pthread_t thread;
    double move_time; // before which it stays on its CPU
} RtWorker;

static struct {
    // Only the caller that holds the pool touches these.
    RT_OWN_LINES bool is_held;
    int threads; // they are workers 1 and up
    double regrow_time;

    RT_OWN_LINES RtDeal deal;
    RT_OWN_LINES uint32_t unfinished; // units
    RT_OWN_LINES bool is_stopping;
    int caller_cpu;
    RtWorker workers[RT_MAX_WORKERS];
} rt_pool;

static void rt_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

// Linux may wake a thread on the CPU of the one that woke it, and leave the two to take turns
// there. The worker may then run only between jobs, so it has to notice as it waits, too.
static void rt_avoid_caller(RtWorker *self) {
    int cpu = rt_current_cpu();
    if (self == rt_pool.workers || cpu < 0 ||
        cpu != __atomic_load_n(&rt_pool.caller_cpu, __ATOMIC_RELAXED) ||
        rt_seconds() < self->move_time)
        return;
    rt_leave_cpu(cpu);
    self->move_time = rt_seconds() + RT_SETTLE_SECONDS;
}

// Spins, while letting other threads have the CPU, and gives up after a while.
static bool rt_spin(RtWorker *self, bool (*is_ready)(RtWorker *)) {
    for (double deadline = 0;; sched_yield()) {
        for (int i = 0; i < RT_PAUSES_PER_YIELD; i++) {
            if (is_ready(self))
                return true;
            rt_pause();
        }
        rt_avoid_caller(self);
        double now = rt_seconds();
        if (deadline > 0 && now > deadline)
            return false;
        deadline = deadline > 0 ? deadline : now + RT_SPIN_SECONDS;
    }
}

static void rt_wait(RtWorker *self, bool (*is_ready)(RtWorker *)) {
    while (!rt_spin(self, is_ready)) {
        __atomic_store_n(&self->is_asleep, 1, __ATOMIC_SEQ_CST);
        if (!is_ready(self))
            syscall(SYS_futex, &self->is_asleep, FUTEX_WAIT_PRIVATE, 1, NULL, NULL, 0);
        __atomic_store_n(&self->is_asleep, 0, __ATOMIC_SEQ_CST);
    }
}

static void rt_wake(RtWorker *worker) {
    if (__atomic_load_n(&worker->is_asleep, __ATOMIC_SEQ_CST) &&
        __atomic_exchange_n(&worker->is_asleep, 0, __ATOMIC_SEQ_CST))
        syscall(SYS_futex, &worker->is_asleep, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static uint32_t rt_pack(uint32_t front, uint32_t end) {
    return front << 16 | end;
}

static RtUnits rt_unpack(uint32_t share) {
    RtUnits units = {share >> 16, share & 0xffff};
    return units;
}

// Takes half of what is left of a share: few claims, and small ones when the end is near.
static bool rt_claim(uint32_t *unclaimed, bool from_front, RtUnits *claimed) {
    uint32_t share = __atomic_load_n(unclaimed, __ATOMIC_RELAXED), rest;
    do {
        RtUnits left = rt_unpack(share);
        if (left.front == left.end)
            return false;
        uint32_t count = (left.end - left.front + 1) / 2;
        claimed->front = from_front ? left.front : left.end - count;
        claimed->end = claimed->front + count;
        rest = from_front ? rt_pack(claimed->end, left.end) : rt_pack(left.front, claimed->front);
    } while (!__atomic_compare_exchange_n(unclaimed, &share, rest, true, __ATOMIC_ACQUIRE,
                                          __ATOMIC_RELAXED));
    return true;
}

// Does what it can claim of a share, and gives how many units that was.
static uint32_t rt_drain(const RtDeal *deal, uint32_t *share, int worker, bool is_own) {
    const RtJob *job = &deal->job;
    uint32_t done = 0;
    for (RtUnits units; rt_claim(share, is_own, &units);) {
        rt_do_tasks(job, worker, job->tasks * units.front / deal->units,
                    job->tasks * units.end / deal->units);
        done += units.end - units.front;
    }
    return done;
}

static void rt_take_part(int worker) {
    const RtDeal *deal = &rt_pool.deal;
    uint32_t done = rt_drain(deal, &rt_pool.workers[worker].share, worker, true);
    if (done == 0 && worker != 0)
        return; // its share was stolen, and the job may be over
    for (int i = 1; i < deal->job.workers; i++) {
        RtWorker *other = &rt_pool.workers[(worker + i) % deal->job.workers];
        done += rt_drain(deal, &other->share, worker, false);
    }
    if (__atomic_sub_fetch(&rt_pool.unfinished, done, __ATOMIC_SEQ_CST) == 0)
        rt_wake(&rt_pool.workers[0]);
}

static bool rt_is_stopping(void) {
    return __atomic_load_n(&rt_pool.is_stopping, __ATOMIC_SEQ_CST);
}

static bool rt_is_wanted(RtWorker *self) {
    RtUnits share = rt_unpack(__atomic_load_n(&self->share, __ATOMIC_SEQ_CST));
    return share.front != share.end || rt_is_stopping();
}

static bool rt_is_finished(RtWorker *caller) {
    (void)caller;
    return __atomic_load_n(&rt_pool.unfinished, __ATOMIC_SEQ_CST) == 0;
}

static void *rt_serve(void *argument) {
    RtWorker *self = (RtWorker *)argument;
    rt_set_kernel_modes();
    while (!rt_is_stopping()) {
        rt_wait(self, rt_is_wanted);
        rt_avoid_caller(self);
        rt_take_part((int)(self - rt_pool.workers));
    }
    return NULL;
}

// It leaves all signals to the application.
static bool rt_start_worker(RtWorker *worker) {
    sigset_t all, before; // a thread inherits its mask
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = pthread_create(&worker->thread, NULL, rt_serve, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

// Starts threads, up to one for each CPU. If one cannot start, the job goes on with fewer.
static void rt_grow(int workers) {
    int cpus = rt_affinity_cpus();
    for (int next = rt_pool.threads + 1; next < workers && next < cpus; next++) {
        if (!rt_start_worker(&rt_pool.workers[next]))
            break;
        rt_pool.threads = next;
    }
    if (rt_pool.threads + 1 < workers)
        rt_pool.regrow_time = rt_seconds() + RT_REGROW_SECONDS;
}

static bool rt_hold_pool(void) {
    return !__atomic_exchange_n(&rt_pool.is_held, true, __ATOMIC_ACQUIRE);
}

static RtDeal rt_cut(const RtJob *job, int workers) {
    uint32_t most = (uint32_t)workers * RT_UNITS_PER_WORKER;
    RtDeal deal = {*job, job->tasks < most ? (uint32_t)job->tasks : most};
    deal.job.workers = workers;
    return deal;
}

static uint32_t rt_first_share(const RtDeal *deal, int worker) {
    uint32_t w = (uint32_t)worker, workers = (uint32_t)deal->job.workers;
    return rt_pack(deal->units * w / workers, deal->units * (w + 1) / workers);
}

static void rt_deal(const RtJob *job, int workers) {
    RtDeal deal = rt_cut(job, workers);
    rt_pool.deal = deal;
    int cpu = rt_current_cpu();
    if (cpu != __atomic_load_n(&rt_pool.caller_cpu, __ATOMIC_RELAXED)) // the workers keep its line
        __atomic_store_n(&rt_pool.caller_cpu, cpu, __ATOMIC_RELAXED);
    __atomic_store_n(&rt_pool.unfinished, deal.units, __ATOMIC_RELAXED);
    for (int w = 1; w < workers; w++)
        __atomic_store_n(&rt_pool.workers[w].share, rt_first_share(&deal, w), __ATOMIC_RELEASE);
    // Sequentially consistent, so that every share is visible before rt_wake reads is_asleep.
    __atomic_store_n(&rt_pool.workers[0].share, rt_first_share(&deal, 0), __ATOMIC_SEQ_CST);
    for (int w = 1; w < workers; w++)
        rt_wake(&rt_pool.workers[w]);
}

void rt_pool_run(const RtJob *job) {
    if (!rt_hold_pool()) {
        rt_do_tasks(job, 0, 0, job->tasks);
        return;
    }
    if (rt_pool.threads + 1 < job->workers && rt_seconds() >= rt_pool.regrow_time)
        rt_grow(job->workers);
    rt_deal(job, rt_pool.threads < job->workers ? rt_pool.threads + 1 : job->workers);
    rt_take_part(0);
    rt_wait(&rt_pool.workers[0], rt_is_finished);
    __atomic_store_n(&rt_pool.is_held, false, __ATOMIC_RELEASE);
}

// A job on borrowed threads lives on its caller's stack, as it ends only when they all return.
typedef struct {
    RtDeal deal;
    uint32_t shares[RT_MAX_WORKERS];
} RtBorrowed;

static void rt_take_borrowed_part(void *argument, int worker) {
    RtBorrowed *borrowed = (RtBorrowed *)argument;
    uint64_t own_modes = rt_set_kernel_modes();
    for (int i = 0, workers = borrowed->deal.job.workers; i < workers; i++)
        rt_drain(&borrowed->deal, &borrowed->shares[(worker + i) % workers], worker, i == 0);
    rt_restore_modes(own_modes);
}

void rt_borrowed_run(const RtJob *job, RtParallelFor *parallel_for, void *state) {
    RtBorrowed borrowed;
    borrowed.deal = rt_cut(job, job->workers);
    for (int w = 0; w < job->workers; w++)
        borrowed.shares[w] = rt_first_share(&borrowed.deal, w);
    parallel_for(state, job->workers, rt_take_borrowed_part, &borrowed);
}

// The child of a fork has none of the threads.
static void rt_forget_pool(void) {
    memset(&rt_pool, 0, sizeof rt_pool);
}

__attribute__((constructor)) static void rt_watch_for_forks(void) {
    pthread_atfork(NULL, NULL, rt_forget_pool);
}

// Joins the threads before their code is unloaded. The pool stays held, so any later job runs on
// its caller.
__attribute__((destructor)) static void rt_stop_threads(void) {
    if (!rt_hold_pool())
        return; // the process is exiting in the middle of a job
    __atomic_store_n(&rt_pool.is_stopping, true, __ATOMIC_SEQ_CST);
    for (int w = 1; w <= rt_pool.threads; w++) {
        rt_wake(&rt_pool.workers[w]);
        pthread_join(rt_pool.workers[w].thread, NULL);
    }
}
