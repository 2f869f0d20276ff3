// Reading files, and writing them whole or not at all.
#ifndef TEXC_CLI_FILES_H
#define TEXC_CLI_FILES_H

#include <stdio.h>

#include "cli/scope.h"

typedef struct {
    const void *data;
    size_t size;
} Bytes;

// The scope closes it.
FILE *open_for_reading(Scope *scope, const char *path);
Bytes read_standard_input(Scope *scope);

// A file that takes the place of `path` only when it is committed. If the scope ends first, or a
// signal ends the process, it is removed. A device or a pipe is written directly.
typedef struct Draft Draft;

Draft *draft_open(Scope *scope, const char *path);
// One in the temporary folder, never to be committed.
Draft *draft_open_scratch(Scope *scope);
FILE *draft_stream(const Draft *draft);
// Where the file is until it is committed.
const char *draft_location(const Draft *draft);
// Fails if anything could not be written. To replace several files together, close all first.
void draft_close(Scope *scope, Draft *draft);
void draft_commit(Scope *scope, Draft *draft);

#endif
