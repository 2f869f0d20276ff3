// Whether two results agree. Integers must be equal, and NaN and the infinities must match. Other
// floats may differ by the tolerance times (the wanted magnitude + the root mean square of all the
// wanted values): an element that is small by cancellation still carries the error of its terms.
#ifndef TEXC_CLI_COMPARE_H
#define TEXC_CLI_COMPARE_H

#include "cli/compiled.h"
#include "cli/json.h"

typedef struct {
    int64_t compared, different;
    const char *first; // "C[0, 2] is 1.5, not 2", or NULL if they agree
} Comparison;

// Each adds to `comparison`.
void compare_arrays(const Subject *subject, Array found, Array wanted, Comparison *comparison);
// With the reference interpreter: all of a small output, and a seeded sample of a large one.
void compare_with_reference(const Compiled *compiled, Comparison *comparison);

// "3 of 10 elements differ; the first: C[0, 2] is 1.5, not 2"
const char *difference_text(Scope *scope, Comparison comparison);
// Adds members to an open object.
void json_comparison(Json *json, Comparison comparison);

#endif
