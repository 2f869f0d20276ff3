// A user of the installed library, in what C and C++ have in common.
#include <stdio.h>
#include <string.h>

#include <texc.h>

int main(void) {
    const char *source = "X: f32[3]\nY[i] = 2 * X[i]\n";
    float x[] = {1, 2, 3}, y[3];
    const void *inputs[] = {x};
    void *outputs[] = {y};

    texc_error *error = NULL;
    texc_program *program = texc_program_parse(source, strlen(source), NULL, &error);
    texc_kernel *kernel = program ? texc_compile(program, NULL, &error) : NULL;
    bool ran = kernel && texc_kernel_run(kernel, inputs, outputs, &error);
    if (ran)
        printf("texc %s: %g %g %g\n", texc_version(), y[0], y[1], y[2]);
    else
        fprintf(stderr, "%s\n", texc_error_message(error));
    texc_error_free(error);
    texc_kernel_free(kernel);
    texc_program_free(program);
    return !ran;
}
