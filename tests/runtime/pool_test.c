// These have a pool of their own, which they can look into, on a machine of as many CPUs as they
// say.
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#define rt_affinity_cpus pretended_cpus
#define rt_current_cpu the_one_cpu
#define rt_leave_cpu count_move
#define rt_pool_run run_on_test_pool
#define rt_borrowed_run run_on_test_threads
#include "runtime/pool.c" // NOLINT(bugprone-suspicious-include)

#include "tests/child.h"
#include "tests/test.h"

enum { WORKERS = 6, MOST_TASKS = 1000 };

static int cpus = WORKERS;

int pretended_cpus(void) {
    return cpus;
}

int the_one_cpu(void) {
    return 0;
}

static atomic_int moves;

void count_move(int cpu) {
    moves += cpu == the_one_cpu();
}

// Scratch is written without atomics, so that ThreadSanitizer sees two workers sharing theirs.
static void count_tasks(void *const *buffers, int64_t first, int64_t end, void *scratch) {
    for (int64_t task = first; task < end; task++) {
        ((int *)buffers[0])[task]++;
        ++*(int *)scratch;
    }
}

static bool does_each_task_once(int tasks, int workers) {
    int counts[MOST_TASKS] = {0}, scratch[RT_MAX_WORKERS] = {0}, total = 0;
    run_on_test_pool(
        &(RtJob){count_tasks, (void *[]){counts}, tasks, (char *)scratch, sizeof(int), workers, 0});
    for (int worker = 0; worker < workers; worker++)
        total += scratch[worker];
    for (int task = 0; task < MOST_TASKS; task++)
        if (counts[task] != (task < tasks))
            return false;
    return total == tasks;
}

static bool does_random_jobs(void *unused) {
    (void)unused;
    uint64_t seed = 1;
    for (int job = 0; job < 500; job++) {
        int workers = (int)random_between(&seed, 2, WORKERS + 2);
        if (!does_each_task_once((int)random_between(&seed, workers, MOST_TASKS), workers))
            return false;
    }
    return true;
}

TEST(each_task_is_done_once) {
    CU_ASSERT(does_random_jobs(NULL));
    CU_ASSERT_EQUAL(rt_pool.threads, WORKERS - 1);
}

static void start_the_last_first(void *state, int count, void (*work)(void *, int),
                                 void *argument) {
    (void)state;
    while (count-- > 0)
        work(argument, count);
}

TEST(a_borrowed_thread_takes_the_shares_of_those_that_are_late) {
    int counts[MOST_TASKS] = {0}, scratch[WORKERS] = {0};
    RtJob job = {
        count_tasks, (void *[]){counts}, MOST_TASKS, (char *)scratch, sizeof(int), WORKERS, 0};
    run_on_test_threads(&job, start_the_last_first, NULL);
    CU_ASSERT_EQUAL(scratch[WORKERS - 1], MOST_TASKS);
    for (int task = 0; task < MOST_TASKS; task++)
        CU_ASSERT_EQUAL(counts[task], 1);
}

static void add_lengths(void *const *buffers, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    atomic_fetch_add((_Atomic int64_t *)buffers[0], end - first);
}

TEST(tasks_may_outnumber_32_bits) {
    _Atomic int64_t total = 0;
    int64_t tasks = ((int64_t)1 << 44) - 1;
    run_on_test_pool(
        &(RtJob){add_lengths, (void *[]){(void *)&total}, tasks, &(char){0}, 0, WORKERS, 0});
    CU_ASSERT_EQUAL(total, tasks);
}

typedef struct {
    int64_t first_task;
    bool has_started, blocks_signals, flushes;
} Arrival;

// Nobody goes on until all have started, so nothing is stolen before that.
static void meet(void *const *buffers, int64_t first, int64_t end, void *scratch) {
    (void)end;
    Arrival *arrival = scratch;
    if (arrival->has_started)
        return;
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    volatile float denormal = 1e-40F;
    *arrival = (Arrival){first, true, sigismember(&mask, SIGINT) == 1, denormal == 0};
    atomic_int *arrived = buffers[0];
    for (++*arrived; *arrived < WORKERS;)
        sched_yield();
}

static void hold_meeting(Arrival *arrivals) {
    atomic_int arrived = 0;
    memset(arrivals, 0, WORKERS * sizeof *arrivals);
    run_on_test_pool(&(RtJob){meet, (void *[]){(void *)&arrived}, 100 * WORKERS, (char *)arrivals,
                              sizeof *arrivals, WORKERS, 0});
}

TEST(the_threads_of_the_pool_flush_denormals) {
    Arrival arrivals[WORKERS];
    hold_meeting(arrivals);
    for (int worker = 1; worker < WORKERS; worker++)
        CU_ASSERT(arrivals[worker].flushes);
}

TEST(a_worker_starts_on_its_own_share_and_leaves_signals_alone) {
    Arrival arrivals[WORKERS];
    hold_meeting(arrivals);
    for (int worker = 0; worker < WORKERS; worker++) {
        CU_ASSERT_EQUAL(arrivals[worker].first_task, 100 * worker);
        CU_ASSERT_EQUAL(arrivals[worker].blocks_signals, worker > 0);
    }
}

static void wait_until_workers_sleep(void) {
    for (int w = 1; w <= rt_pool.threads; w++)
        while (!__atomic_load_n(&rt_pool.workers[w].is_asleep, __ATOMIC_SEQ_CST))
            usleep(1000);
}

TEST(idle_workers_sleep_and_wake_again) {
    Arrival arrivals[WORKERS];
    hold_meeting(arrivals);
    wait_until_workers_sleep();
    clock_t before = clock();
    usleep(200000);
    CU_ASSERT(clock() - before < CLOCKS_PER_SEC / 50);
    hold_meeting(arrivals);
    CU_ASSERT(arrivals[WORKERS - 1].has_started);
}

// As when it gets the CPU only after the caller has stolen its share.
TEST(a_worker_that_wakes_too_late_for_a_job_still_leaves_the_callers_cpu) {
    Arrival arrivals[WORKERS];
    hold_meeting(arrivals);
    wait_until_workers_sleep();
    int before = moves;
    usleep((useconds_t)(2e6 * RT_SETTLE_SECONDS));
    rt_wake(&rt_pool.workers[1]);
    wait_until_workers_sleep();
    CU_ASSERT(moves > before);
}

static bool does_without_a_worker_that_never_comes(void *unused) {
    rt_pool.threads = RT_MAX_WORKERS - 1; // but none exists
    return does_random_jobs(unused) && does_each_task_once(MOST_TASKS, RT_MAX_WORKERS);
}

TEST(nobody_waits_for_a_worker_that_has_not_started) {
    CU_ASSERT(holds_in_child(does_without_a_worker_that_never_comes, NULL));
}

static void *call_from_a_thread(void *succeeded) {
    *(bool *)succeeded = does_random_jobs(NULL);
    return NULL;
}

TEST(callers_that_find_the_pool_busy_do_their_own_work) {
    pthread_t callers[4];
    bool succeeded[COUNT_OF(callers)] = {0};
    for (int i = 0; i < COUNT_OF(callers); i++)
        CU_ASSERT_FATAL(pthread_create(&callers[i], NULL, call_from_a_thread, &succeeded[i]) == 0);
    for (int i = 0; i < COUNT_OF(callers); i++) {
        pthread_join(callers[i], NULL);
        CU_ASSERT(succeeded[i]);
    }
}

static bool starts_new_workers_and_stops_them(void *unused) {
    Arrival arrivals[WORKERS];
    hold_meeting(arrivals);
    rt_stop_threads();
    return does_random_jobs(unused);
}

TEST(the_child_of_a_fork_has_a_pool_of_its_own) {
    CU_ASSERT(does_random_jobs(NULL));
    CU_ASSERT(holds_in_child(starts_new_workers_and_stops_them, NULL));
}

static bool works_without_threads(void *unused) {
    return forbid_new_threads() && does_random_jobs(unused) && rt_pool.threads == 0;
}

TEST(a_thread_that_cannot_start_is_done_without) {
    CU_ASSERT(holds_in_child(works_without_threads, NULL));
}

static bool starts_no_thread_for_one_cpu(void *unused) {
    (void)unused;
    cpus = 1;
    return does_each_task_once(MOST_TASKS, 16) && rt_pool.threads == 0;
}

TEST(there_are_no_more_workers_than_cpus) {
    CU_ASSERT(holds_in_child(starts_no_thread_for_one_cpu, NULL));
}
