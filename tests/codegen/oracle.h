// Checks generated code against a plain interpreter of the loop form.
#ifndef TEXC_TESTS_CODEGEN_ORACLE_H
#define TEXC_TESTS_CODEGEN_ORACLE_H

#include "tests/codegen/forms.h"

// For each runnable target and element type, runs each function that `build` adds on small whole
// numbers, with every buffer against a guard page at either end, and expects the same elements.
void expect_agreement(Context *context, void (*build)(Context *, Plan *, int lanes));

#endif
