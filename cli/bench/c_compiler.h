// Turning C into code in this process. Each function gives dlopen's handle.
#ifndef TEXC_CLI_BENCH_C_COMPILER_H
#define TEXC_CLI_BENCH_C_COMPILER_H

#include "cli/scope.h"

// These build for this CPU, with $CC and $CFLAGS.
void *load_c_file(Scope *scope, const char *path);
void *load_c_source(Scope *scope, const char *source);
// No library is ever unloaded, since its worker threads may still be in it.
void *load_library(Scope *scope, const char *path);

#endif
