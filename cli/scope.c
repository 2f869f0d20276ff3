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

// Where a failure lands.
typedef struct {
    Failure *failure;
    jmp_buf jump;
} Landing;

struct Scope {
    Owned *newest;
    Landing **innermost; // shared with the scopes round and within this one
};

static bool completes(Scope *scope, Work *work, void *argument, Failure *failure) {
    Landing landing = {.failure = failure}, *outer = *scope->innermost;
    *scope->innermost = &landing;
    if (setjmp(landing.jump)) {
        *scope->innermost = outer;
        return false;
    }
    work(scope, argument);
    *scope->innermost = outer;
    return true;
}

static void release_all(void *resource) {
    Scope *scope = resource;
    while (scope->newest) {
        Owned *owned = scope->newest;
        scope->newest = owned->older;
        owned->release(owned->resource);
        free(owned);
    }
}

bool scope_run(Work *work, void *argument, Failure *failure) {
    Landing *innermost = NULL;
    Scope scope = {.innermost = &innermost};
    bool completed = completes(&scope, work, argument, failure);
    release_all(&scope);
    return completed;
}

static Scope *inner_scope(Scope *outer) {
    Scope *scope = ALLOCATE(outer, Scope, 1);
    scope->innermost = outer->innermost;
    return scope_own(outer, scope, release_all);
}

void scope_within(Scope *outer, Work *work, void *argument) {
    Scope *scope = inner_scope(outer);
    work(scope, argument);
    release_all(scope);
}

bool scope_try(Scope *outer, Work *work, void *argument, Failure *failure) {
    Scope *scope = inner_scope(outer);
    bool completed = completes(scope, work, argument, failure);
    if (!completed)
        release_all(scope);
    return completed;
}

void scope_fail(Scope *scope, const char *format, ...) {
    Landing *landing = *scope->innermost;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(landing->failure->message, sizeof landing->failure->message, format, values);
    va_end(values);
    longjmp(landing->jump, 1);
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
