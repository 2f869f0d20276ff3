// call_cost SOURCE: the time of one texc_kernel_run, for a tiny program with one input and output.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <texc.h>

enum { CALLS = 10000000, BUFFER_BYTES = 4096 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static bool is_tiny(const texc_kernel *kernel) {
    return texc_kernel_input_count(kernel) == 1 && texc_kernel_output_count(kernel) == 1 &&
           texc_tensor_bytes(texc_kernel_input(kernel, 0)) <= BUFFER_BYTES &&
           texc_tensor_bytes(texc_kernel_output(kernel, 0)) <= BUFFER_BYTES;
}

static bool time_calls(const texc_kernel *kernel, texc_error **error) {
    static _Alignas(double) char input[BUFFER_BYTES], output[BUFFER_BYTES];
    const void *inputs[] = {input};
    void *outputs[] = {output};
    double start = now();
    for (int call = 0; call < CALLS; call++)
        if (!texc_kernel_run(kernel, inputs, outputs, error))
            return false;
    printf("%.1f ns\n", (now() - start) / CALLS * 1e9);
    return true;
}

int main(int argc, char **argv) {
    texc_error *error = NULL;
    texc_program *program =
        argc == 2 ? texc_program_parse(argv[1], strlen(argv[1]), NULL, &error) : NULL;
    texc_kernel *kernel = program ? texc_compile(program, NULL, &error) : NULL;
    bool timed = kernel && is_tiny(kernel) && time_calls(kernel, &error);
    if (!timed)
        fprintf(stderr, "%s\n",
                error ? texc_error_message(error)
                      : "usage: call_cost 'X: f32[4]; Y[i] = X[i] + 1'");
    texc_error_free(error);
    texc_kernel_free(kernel);
    texc_program_free(program);
    return timed ? EXIT_SUCCESS : EXIT_FAILURE;
}
