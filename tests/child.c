#include "tests/child.h"

#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

enum { UNUSUAL_STACK_BYTES = 100 << 20 };

// By default ThreadSanitizer ends a child that starts threads.
// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((visibility("default"))) const char *__tsan_default_options(void);
const char *__tsan_default_options(void) {
    return "die_after_fork=0";
}
// NOLINTEND(bugprone-reserved-identifier)

static bool set_default_stack(size_t bytes) {
    pthread_attr_t attributes;
    return pthread_attr_init(&attributes) == 0 &&
           pthread_attr_setstacksize(&attributes, bytes) == 0 &&
           pthread_setattr_default_np(&attributes) == 0;
}

bool holds_in_child(bool (*check)(void *), void *argument) {
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        // On a stack that a thread of the parent had, ThreadSanitizer would take one for the other.
        set_default_stack(UNUSUAL_STACK_BYTES);
        _exit(check(argument) ? 0 : 1);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool keep_to_one_cpu(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    return sched_setaffinity(0, sizeof one, &one) == 0;
}

bool forbid_new_threads(void) {
    return set_default_stack((size_t)1 << 60); // no address space holds it
}
