// Makes a failing program short.
#ifndef TEXC_TESTS_PROPERTIES_SHRINK_H
#define TEXC_TESTS_PROPERTIES_SHRINK_H

#include "tests/properties/trial.h"

// Removes all it can from the program and its settings, while it fails in the same way.
const Program *shrink(const Program *program, Settings *settings, Verdict *verdict);

#endif
