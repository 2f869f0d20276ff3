// Where an infinity or a NaN in the inputs leaves a result to the compiler's choice.
#ifndef TEXC_TESTS_PROPERTIES_LATITUDE_H
#define TEXC_TESTS_PROPERTIES_LATITUDE_H

#include "ir/program.h"

// For each element of each output, whether docs/numbers.md allows it more than one value.
// Needs plain stages, and evaluates them all in full.
bool **find_open_elements(const Program *program, const void *const *inputs);

#endif
