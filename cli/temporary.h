// Files that are removed when their scope ends, or when a signal such as Ctrl-C's ends the process.
#ifndef TEXC_CLI_TEMPORARY_H
#define TEXC_CLI_TEMPORARY_H

#include "cli/scope.h"

typedef struct Temporary Temporary;

// An empty file in `folder`, open for writing as `descriptor`, which is the caller's to close.
// NULL, with errno set, if it cannot be made.
Temporary *temporary_new(Scope *scope, const char *folder, int *descriptor);
const char *temporary_path(const Temporary *file);
// Renames it to last. Call this with signals held.
bool temporary_keep(Temporary *file, const char *path);

// A signal that comes between these two takes effect at the second. No scope may fail meanwhile.
void hold_signals(void);
void release_signals(void);

#endif
