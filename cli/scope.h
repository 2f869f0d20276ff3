// A scope owns what one piece of the command's work acquires, and is the way out when it fails.
#ifndef TEXC_CLI_SCOPE_H
#define TEXC_CLI_SCOPE_H

#include <stdbool.h>
#include <stddef.h>

#define FORMATS(string, first) __attribute__((format(printf, string, first)))
#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define ALLOCATE(scope, Type, count) ((Type *)scope_allocate(scope, (size_t)(count), sizeof(Type)))

typedef struct Scope Scope;

typedef struct {
    char message[4096];
} Failure;

typedef void Work(Scope *scope, void *argument);

// Runs `work` in a scope of its own and then releases all that it owns. False if the work failed.
bool scope_run(Work *work, void *argument, Failure *failure);
// The same inside another scope, to which a failure passes.
void scope_within(Scope *outer, Work *work, void *argument);
// Work that may fail by itself. If it succeeds, what it acquired lasts as long as `outer`.
bool scope_try(Scope *outer, Work *work, void *argument, Failure *failure);
// Ends the innermost scope_run or scope_try.
_Noreturn void scope_fail(Scope *scope, const char *format, ...) FORMATS(2, 3);

// Gives `resource` back. NULL is taken to mean that memory ran out.
void *scope_own(Scope *scope, void *resource, void (*release)(void *));
// Zeroed, and never NULL.
void *scope_allocate(Scope *scope, size_t count, size_t size);
char *scope_format(Scope *scope, const char *format, ...) FORMATS(2, 3);

#endif
