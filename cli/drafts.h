// Output files, which take the place of the old ones together, and only when all are whole.
// A device, a pipe or an open descriptor such as /dev/fd/3 is written directly. So is standard
// output, which "-" names too; what is printed from then on goes to standard error.
#ifndef TEXC_CLI_DRAFTS_H
#define TEXC_CLI_DRAFTS_H

#include <stdio.h>

#include "cli/scope.h"

typedef struct Drafts Drafts;

// Makes no file yet, but fails for a path that cannot be written: call it before the long work.
Drafts *drafts_new(Scope *scope, const char *const *paths, int count);
// Closes the last stream, and gives that of the next path. Errors may be left on it.
FILE *drafts_next(Drafts *drafts);
// Once each has been written.
void drafts_commit(Drafts *drafts);

#endif
