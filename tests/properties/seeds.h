// Runs a property on a series of seeds.
#ifndef TEXC_TESTS_PROPERTIES_SEEDS_H
#define TEXC_TESTS_PROPERTIES_SEEDS_H

#include "tests/properties/draw.h"

// Gives NULL if it holds, else what went wrong.
typedef const char *Property(Draw *draw);

// Each seed gets a fresh context. TEXC_TEST_SEED and TEXC_TEST_COUNT, where set, replace the first
// seed, which is 1, and `count`. The series ends early after a few failures.
void for_each_seed(Property *property, int64_t count);

#endif
