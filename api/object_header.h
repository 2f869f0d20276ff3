// The C header that goes with an object: the runtime's source, a table of steps, and three
// functions.
#ifndef TEXC_API_OBJECT_HEADER_H
#define TEXC_API_OBJECT_HEADER_H

#include "api/compilation.h"

typedef struct {
    const char *name;            // of the kernel
    const char *function_prefix; // of each generated function
    const char *constants;
} Symbols;

// All are C identifiers, whatever `name` is.
Symbols object_symbols(Context *context, const char *name);

// `plan` has the functions of the object, and the compilation's steps.
const char *object_header(const Compilation *compilation, const Plan *plan, Symbols symbols);

#endif
