#include "cli/scope.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Owned {
    void *resource;
    void (*release)(void *);
    struct Owned *older;
} Owned;

struct Scope {
    Owned *newest;
    Failure *failure;
    jmp_buf way_out;
};

static bool completes(Scope *scope, void (*work)(Scope *, void *), void *argument) {
    if (setjmp(scope->way_out))
        return false;
    work(scope, argument);
    return true;
}

bool scope_run(void (*work)(Scope *, void *), void *argument, Failure *failure) {
    Scope scope = {.failure = failure};
    bool completed = completes(&scope, work, argument);
    while (scope.newest) {
        Owned *owned = scope.newest;
        scope.newest = owned->older;
        owned->release(owned->resource);
        free(owned);
    }
    return completed;
}

void scope_fail(Scope *scope, const char *format, ...) {
    va_list values;
    va_start(values, format);
    (void)vsnprintf(scope->failure->message, sizeof scope->failure->message, format, values);
    va_end(values);
    longjmp(scope->way_out, 1);
}

void *scope_own(Scope *scope, void *resource, void (*release)(void *)) {
    Owned *owned = resource ? malloc(sizeof *owned) : NULL;
    if (!owned) {
        if (resource)
            release(resource);
        scope_fail(scope, "out of memory");
    }
    *owned = (Owned){resource, release, scope->newest};
    scope->newest = owned;
    return resource;
}

void *scope_allocate(Scope *scope, size_t count, size_t size) {
    return scope_own(scope, calloc(count ? count : 1, size), free);
}

char *scope_format(Scope *scope, const char *format, ...) {
    char *text = NULL;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return scope_own(scope, length < 0 ? NULL : text, free);
}
