#ifndef TEXC_CLI_BENCH_C_COMPILER_H
#define TEXC_CLI_BENCH_C_COMPILER_H

#include "cli/scope.h"

// Builds a C file for this CPU with $CC and $CFLAGS, and loads it. Gives dlopen's handle.
void *load_c_file(Scope *scope, const char *path);
// No library is ever unloaded, since its worker threads may still be in it.
void *load_library(Scope *scope, const char *path);

#endif
