#include "api/shelter.h"

#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <semaphore.h>

#include "runtime/runtime.h"

// The deepest programs that ir/limits.h allows take about half of the first.
enum { ENOUGH_STACK_BYTES = 2 << 20, DEPUTY_STACK_BYTES = 8 << 20 };

// What a thread was like before it was sheltered.
typedef struct {
    locale_t locale;
    fenv_t floats;
} Habits;

typedef struct {
    Context *context;
    void (*work)(void *);
    void *argument;
    const Fault *fault;
    Habits habits;

    // A deputy is a thread that does the work in the caller's place. They take turns.
    bool has_deputy;
    sem_t callers_turn, deputys_turn;
    void (*visit)(void *); // what the caller is to do with its turn; NULL when the work is over
    void *visit_argument;
} Shelter;

static _Thread_local Shelter *current;

static Habits drop_habits(void) {
    // glibc has one C locale, which it neither allocates nor frees.
    Habits habits = {.locale = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0))};
    (void)fegetenv(&habits.floats);
    (void)fesetenv(FE_DFL_ENV);
    return habits;
}

static void resume_habits(const Habits *habits) {
    uselocale(habits->locale);
    (void)fesetenv(&habits->floats);
}

static void work_in(Shelter *shelter) {
    Shelter *outer = current;
    current = shelter;
    shelter->habits = drop_habits();
    shelter->fault = attempt(shelter->context, shelter->work, shelter->argument);
    resume_habits(&shelter->habits);
    current = outer;
}

static void wait_for(sem_t *turn) {
    while (sem_wait(turn) != 0) // a signal came
        continue;
}

static void *deputise(void *argument) {
    Shelter *shelter = argument;
    work_in(shelter);
    shelter->visit = NULL;
    sem_post(&shelter->callers_turn);
    return NULL;
}

static bool start_deputy(Shelter *shelter, pthread_t *deputy) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, DEPUTY_STACK_BYTES);
    bool has_started = rt_start_thread(deputy, &attributes, deputise, shelter);
    pthread_attr_destroy(&attributes);
    return has_started;
}

static void work_through_deputy(Shelter *shelter) {
    static const Fault no_deputy = {
        FAULT_SYSTEM, "", "this thread has under 2 MiB of stack left, and no other can be started"};
    shelter->has_deputy = true;
    sem_init(&shelter->callers_turn, 0, 0);
    sem_init(&shelter->deputys_turn, 0, 0);
    pthread_t deputy;
    if (start_deputy(shelter, &deputy)) {
        for (wait_for(&shelter->callers_turn); shelter->visit; wait_for(&shelter->callers_turn)) {
            shelter->visit(shelter->visit_argument);
            sem_post(&shelter->deputys_turn);
        }
        pthread_join(deputy, NULL);
    } else {
        shelter->fault = &no_deputy;
    }
    sem_destroy(&shelter->callers_turn);
    sem_destroy(&shelter->deputys_turn);
}

// A coroutine's stack is not the thread's, and counts as small.
static bool has_enough_stack(void) {
    static _Thread_local void *bottom; // remembered, as the main thread's is slow to find
    static _Thread_local size_t bytes;
    if (!bottom) {
        pthread_attr_t attributes;
        if (pthread_getattr_np(pthread_self(), &attributes) != 0)
            return true; // with no memory, or no /proc, there is nothing better to do
        pthread_attr_getstack(&attributes, &bottom, &bytes);
        pthread_attr_destroy(&attributes);
    }
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom;
    return left >= ENOUGH_STACK_BYTES && left <= bytes;
}

const Fault *attempt_shallow(Context *context, void (*work)(void *), void *argument) {
    Shelter shelter = {.context = context, .work = work, .argument = argument};
    work_in(&shelter);
    return shelter.fault;
}

const Fault *attempt_sheltered(Context *context, void (*work)(void *), void *argument) {
    if (has_enough_stack())
        return attempt_shallow(context, work, argument);
    Shelter shelter = {.context = context, .work = work, .argument = argument};
    work_through_deputy(&shelter);
    return shelter.fault;
}

void step_outside(void (*visit)(void *), void *argument) {
    Shelter *shelter = current;
    if (shelter->has_deputy) {
        shelter->visit = visit;
        shelter->visit_argument = argument;
        sem_post(&shelter->callers_turn);
        wait_for(&shelter->deputys_turn);
    } else {
        resume_habits(&shelter->habits);
        visit(argument);
        shelter->habits = drop_habits();
    }
}
