// Runs a plan with every buffer, area and scratch space against a page that cannot be touched.
#ifndef TEXC_TESTS_PROPERTIES_EXECUTE_H
#define TEXC_TESTS_PROPERTIES_EXECUTE_H

#include "codegen/codegen.h"
#include "ir/program.h"
#include "tests/fenced.h"

// Gives the outputs, which last as fenced buffers do.
void **execute_plan(const Program *program, const Plan *plan, GeneratedFunction **functions,
                    const void *const *inputs, FenceSide side);

#endif
