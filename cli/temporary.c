#include "cli/temporary.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct Temporary {
    char *path;
    bool exists;
    Temporary *older;
};

// A signal handler can reach only globals. The list changes only while signals are held.
static Temporary *newest;
// FREE, HELD, or a signal that has come. A mask would not do: any thread may take a signal, and
// a rival's library starts threads of its own.
static atomic_int signal_state;
enum { FREE = 0, HELD = -1 };

static void remove_all_and_die(int number) {
    for (const Temporary *file = newest; file; file = file->older)
        if (file->exists)
            unlink(file->path);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void take_signal(int number) {
    if (atomic_exchange(&signal_state, number) == FREE)
        remove_all_and_die(number);
}

void hold_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (int i = 0; i < LENGTH(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            (void)signal(numbers[i], take_signal);
    }
    if (atomic_exchange(&signal_state, HELD) != FREE)
        for (;;) // another thread is ending the process
            pause();
}

void release_signals(void) {
    int number = atomic_exchange(&signal_state, FREE);
    if (number != HELD)
        remove_all_and_die(number);
}

static void discard(void *resource) {
    Temporary *file = resource;
    hold_signals();
    if (file->exists)
        unlink(file->path);
    Temporary **link = &newest;
    while (*link && *link != file)
        link = &(*link)->older;
    *link = file->older;
    release_signals();
}

Temporary *temporary_new(Scope *scope, const char *folder, int *descriptor) {
    Temporary *file = ALLOCATE(scope, Temporary, 1);
    file->path = scope_format(scope, "%s/.texc-XXXXXX", folder);
    scope_own(scope, file, discard);
    hold_signals();
    *descriptor = mkostemp(file->path, O_CLOEXEC);
    file->exists = *descriptor >= 0;
    file->older = newest;
    newest = file;
    release_signals();
    return file->exists ? file : NULL;
}

const char *temporary_path(const Temporary *file) {
    return file->path;
}

bool temporary_keep(Temporary *file, const char *path) {
    file->exists = rename(file->path, path) != 0;
    return !file->exists;
}
