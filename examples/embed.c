// Embeds texc: compiles one program from text and another from the builder, and runs both.
//
//     cc embed.c $(pkg-config --cflags --libs texc)
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <texc.h>

enum { LENGTH = 6, TAPS = 3 };

static const char source[] = "X: f32[6] pad [1]\n"
                             "K: f32[3]\n"
                             "Y[i:6] = sum(r) X[i + r - 1] * K[r]\n";

// The same program. Any mistake here would be reported by texc_compile.
static texc_program *build_filter(void) {
    texc_program *p = texc_program_new(TEXC_F32);
    const texc_tensor *x = texc_build_input(p, "X", (int64_t[]){LENGTH}, 1);
    const texc_tensor *k = texc_build_input(p, "K", (int64_t[]){TAPS}, 1);
    const texc_var *i = texc_build_var(p, "i", LENGTH), *r = texc_build_var(p, "r", TAPS);

    const texc_index *tap = texc_build_index_var(p, r);
    const texc_index *at = texc_build_index_binary(p, TEXC_OP_ADD, texc_build_index_var(p, i), tap);
    at = texc_build_index_binary(p, TEXC_OP_SUB, at, texc_build_index_constant(p, 1));
    const texc_value *sample = texc_build_load(p, x, &at, 1, (int64_t[]){1});
    const texc_value *weight = texc_build_load(p, k, &tap, 1, NULL);
    const texc_value *product = texc_build_binary(p, TEXC_OP_MUL, sample, weight);

    const texc_value *sum = texc_build_reduce(p, TEXC_OP_ADD, &r, 1, product);
    texc_build_output(p, texc_build_stage(p, "Y", &i, 1, sum));
    return p;
}

static _Noreturn void die(const texc_error *error) {
    (void)fprintf(stderr, "%s %s\n", texc_error_place(error), texc_error_message(error));
    exit(1);
}

static void run_filter(texc_program *program) {
    const float x[LENGTH] = {1, 2, 3, 4, 5, 6}, k[TAPS] = {1, 10, 100};
    float y[LENGTH];

    texc_error *error = NULL;
    texc_options *options = texc_options_new();
    texc_options_set_constant(options, "K", k);
    texc_kernel *kernel = texc_compile(program, options, &error);
    texc_options_free(options);
    texc_program_free(program);

    const void *inputs[] = {x, NULL}; // the kernel has K already
    void *outputs[] = {y};
    if (!kernel || !texc_kernel_run(kernel, inputs, outputs, &error))
        die(error);
    texc_kernel_free(kernel);

    for (int i = 0; i < LENGTH; i++)
        printf("%g%s", y[i], i + 1 < LENGTH ? " " : "\n");
}

int main(void) {
    texc_error *error = NULL;
    texc_program *parsed = texc_program_parse(source, strlen(source), NULL, &error);
    if (!parsed)
        die(error);
    run_filter(parsed);
    run_filter(build_filter());
    return 0;
}
