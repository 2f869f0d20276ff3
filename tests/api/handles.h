// Handles that last until the test ends. Where texc.h gives an error, these fail the test.
#ifndef TEXC_TESTS_API_HANDLES_H
#define TEXC_TESTS_API_HANDLES_H

#include "api/texc.h"
#include "tests/test.h"

texc_options *new_options(Context *context);
texc_program *kept_program(Context *context, texc_program *program);
texc_program *parsed(Context *context, const char *text);
texc_kernel *compiled(Context *context, const texc_program *program, const texc_options *options);
const char *shown(Context *context, const texc_program *program, const char *form,
                  const texc_options *options);

// "place: message", or "no error". It frees the error, and clears it.
const char *take_error(Context *context, texc_error **error);
// What texc_compile says.
const char *refusal(Context *context, const texc_program *program, const texc_options *options);

// An f32 program with small whole numbers as its inputs, and the interpreter's first output.
typedef struct {
    const void **inputs;
    float *wanted;
    size_t output_bytes;
} Sample;

Sample sample_of(Context *context, const texc_program *program, uint64_t seed);
// Whether a kernel with one output gives it. Any thread may ask.
bool gives(const texc_kernel *kernel, const Sample *sample);

// What `work` gives in a thread with 128 KiB of stack.
void *on_small_stack(void *(*work)(void *), void *argument);

// Two products in a row, so that it needs a workspace, and large enough to share between threads.
extern const char two_products[];

#endif
