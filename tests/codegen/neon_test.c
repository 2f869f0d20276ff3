// Every kind of operation in NEON code, against the interpreter.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ir/arithmetic.h"
#include "tests/emulator.h"
#include "tests/fenced.h"
#include "tests/test.h"

// Each has two inputs, and its outputs are its stages that nothing reads.
#define INPUTS(type) "A: " type "[9, 11, 13] pad [1, 1, 0]\nK: " type "[3, 3, 13, 10]\n"
#define STAGES                                                                                     \
    "Convolved[h:9, w:11, f] = relu(sum(r:3, s:3, c) A[h+r-1, w+s-1, c] * K[r, s, c, f])\n"        \
    "Strided[c, h:5, w:6] = sum(r:3, s:3) A[2*h+r-1, 2*w+s-1, c] * K[r, s, c, 0]\n"                \
    "Gram[i:11, j:11] = sum(h:9, c) A[h, i, c] * A[h, j, c]\n"                                     \
    "Transposed[c, w:11, h:9] = A[h, w, c] % K[0, 0, c, 1]\n"                                      \
    "Largest[h:9, w:11] = max(c) A[h, w, c] / 3\n"
#define CURVES                                                                                     \
    "Curved[h:9, w:11, c] = exp(A[h, w, c] / 4) + tanh(A[h, w, c]) + erf(K[1, 1, c, h] / 2)\n"     \
    "    + log(pow(abs(A[h, w, c]) + 1, 1.5))\n"

static const void *odd_numbers(Context *context, ElementType type, const texc_tensor *input) {
    uint64_t seed = (uint64_t)texc_tensor_elements(input);
    void *elements = allocate(context, texc_tensor_bytes(input), 1);
    for (int64_t at = 0; at < texc_tensor_elements(input); at++)
        store_element(type, elements, at, (double)(2 * random_between(&seed, -5, 4) + 1));
    return elements;
}

static void expect_agreement(Context *context, ElementType type, const char *source) {
    texc_program *program = texc_program_parse(source, strlen(source), NULL, NULL);
    if (!EXPECT(program, "this does not parse:\n%s", source))
        return;
    const void *inputs[] = {odd_numbers(context, type, texc_program_input(program, 0)),
                            odd_numbers(context, type, texc_program_input(program, 1))};
    texc_options *options = texc_options_new();
    void **found = run_emulated(context, program, options, inputs);
    texc_options_free(options);

    double tolerance = type == TYPE_F32 ? 1e-5 : 1e-13;
    for (int i = 0; i < texc_program_output_count(program); i++) {
        const texc_tensor *output = texc_program_output(program, i);
        int64_t count = texc_tensor_elements(output), at = 0;
        double *wanted = NEW_ARRAY(context, double, count);
        CU_ASSERT(texc_program_evaluate(program, inputs, i, NULL, count, wanted, NULL));
        while (at < count && fabs(element_at(type, found[i], at) - wanted[at]) <= tolerance)
            at++;
        EXPECT(at == count, "%s in %s differs at %d", texc_tensor_name(output), type_name(type),
               (int)at);
    }
    texc_program_free(program);
}

TEST(neon_code_agrees_with_the_interpreter) {
    if (!has_emulator()) {
        printf("SKIPPED: it needs the packages qemu-user and gcc-aarch64-linux-gnu ... ");
        return;
    }
    expect_agreement(context, TYPE_F32, INPUTS("f32") STAGES CURVES);
    expect_agreement(context, TYPE_F64, INPUTS("f64") STAGES CURVES);
    expect_agreement(context, TYPE_I32, INPUTS("i32") STAGES);
}
