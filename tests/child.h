// For checks that change their process for good, or that could hang.
#ifndef TEXC_TESTS_CHILD_H
#define TEXC_TESTS_CHILD_H

#include <stdbool.h>

// Whether `check` gives true in a fork of this process, within a minute.
bool holds_in_child(bool (*check)(void *), void *argument);

// These give whether they worked.
bool keep_to_one_cpu(void);
bool forbid_new_threads(void);

#endif
