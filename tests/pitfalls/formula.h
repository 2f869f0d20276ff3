// Compiles a formula in f32 through texc.h, and runs it.
#ifndef TEXC_TESTS_PITFALLS_FORMULA_H
#define TEXC_TESTS_PITFALLS_FORMULA_H

#include "api/texc.h"
#include "tests/fenced.h"
#include "tests/test.h"

typedef LIST(float) Floats;

#define FLOATS(...) LIST_OF(Floats, ((float[]){__VA_ARGS__}), COUNT_OF(((float[]){__VA_ARGS__})))

Floats iota(Context *context, int count);
// `pattern` over and over.
Floats repeat(Context *context, Floats pattern, int count);

// The kernel lasts until the innermost attempt ends.
const texc_kernel *compile_formula(Context *context, const char *source);
void run_kernel(Context *context, const texc_kernel *kernel, const void *const *inputs,
                void *output);

// Runs with every buffer against a fence, at one end and then the other, and the output full of
// NaN. `inputs` has an entry for each input.
Floats run_formula(Context *context, const char *source, const Floats *inputs);
#define RUN(source, ...) run_formula(context, source, (Floats[]){__VA_ARGS__})

// NaN matches NaN.
#define EXPECT_FLOATS(found, wanted) expect_floats(found, wanted, __FILE__, __LINE__)
bool expect_floats(Floats found, Floats wanted, const char *file, int line);

#endif
