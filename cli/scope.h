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

// Runs `work` in a new scope and then releases all that it owns. False if the work failed.
bool scope_run(void (*work)(Scope *, void *), void *argument, Failure *failure);
_Noreturn void scope_fail(Scope *scope, const char *format, ...) FORMATS(2, 3);

// Gives `resource` back. NULL is taken to mean that memory ran out.
void *scope_own(Scope *scope, void *resource, void (*release)(void *));
// Zeroed, and never NULL.
void *scope_allocate(Scope *scope, size_t count, size_t size);
char *scope_format(Scope *scope, const char *format, ...) FORMATS(2, 3);

#endif
