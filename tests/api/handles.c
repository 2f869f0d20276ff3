#include "tests/api/handles.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

const char two_products[] = "A: f32[48, 70]; B: f32[70, 90]; C: f32[90, 50]\n"
                            "T[i, j] = relu(sum(k) A[i, k] * B[k, j])\n"
                            "Y[i, j] = sum(k) T[i, k] * C[k, j]\n";

static void free_options(void *options) {
    texc_options_free(options);
}

static void free_program(void *program) {
    texc_program_free(program);
}

static void free_kernel(void *kernel) {
    texc_kernel_free(kernel);
}

const char *take_error(Context *context, texc_error **error) {
    if (!*error)
        return "no error";
    const char *text =
        format(context, "%s: %s", texc_error_place(*error), texc_error_message(*error));
    texc_error_free(*error);
    *error = NULL;
    return text;
}

static void *keep(Context *context, void *handle, void (*release)(void *), texc_error **error) {
    if (!handle)
        fail(context, FAULT_INTERNAL, NULL, "%s", take_error(context, error));
    defer(context, release, handle);
    return handle;
}

texc_options *new_options(Context *context) {
    return keep(context, texc_options_new(), free_options, &(texc_error *){NULL});
}

texc_program *kept_program(Context *context, texc_program *program) {
    return keep(context, program, free_program, &(texc_error *){NULL});
}

texc_program *parsed(Context *context, const char *text) {
    texc_error *error = NULL;
    return keep(context, texc_program_parse(text, strlen(text), NULL, &error), free_program,
                &error);
}

texc_kernel *compiled(Context *context, const texc_program *program, const texc_options *options) {
    texc_error *error = NULL;
    return keep(context, texc_compile(program, options, &error), free_kernel, &error);
}

const char *shown(Context *context, const texc_program *program, const char *form,
                  const texc_options *options) {
    texc_error *error = NULL;
    return keep(context, texc_program_show(program, form, options, &error), free, &error);
}

const char *refusal(Context *context, const texc_program *program, const texc_options *options) {
    texc_error *error = NULL;
    texc_kernel_free(texc_compile(program, options, &error));
    return take_error(context, &error);
}

Sample sample_of(Context *context, const texc_program *program, uint64_t seed) {
    Sample sample = {.inputs = NEW_ARRAY(context, const void *, texc_program_input_count(program))};
    for (int i = 0; i < texc_program_input_count(program); i++) {
        int64_t count = texc_tensor_elements(texc_program_input(program, i));
        float *elements = NEW_ARRAY(context, float, count);
        for (int64_t at = 0; at < count; at++)
            elements[at] = (float)random_between(&seed, -3, 3);
        sample.inputs[i] = elements;
    }

    int64_t count = texc_tensor_elements(texc_program_output(program, 0));
    double *values = NEW_ARRAY(context, double, count);
    texc_error *error = NULL;
    if (!texc_program_evaluate(program, sample.inputs, 0, NULL, count, values, &error))
        fail(context, FAULT_INTERNAL, NULL, "%s", take_error(context, &error));
    sample.wanted = NEW_ARRAY(context, float, count);
    sample.output_bytes = (size_t)count * sizeof(float);
    for (int64_t at = 0; at < count; at++)
        sample.wanted[at] = (float)values[at];
    return sample;
}

bool gives(const texc_kernel *kernel, const Sample *sample) {
    float *output = malloc(sample->output_bytes);
    bool agrees = texc_kernel_run(kernel, sample->inputs,
                                  (void *[]){memset(output, 0xff, sample->output_bytes)}, NULL);
    for (size_t at = 0; agrees && at < sample->output_bytes / sizeof(float); at++)
        agrees = output[at] == sample->wanted[at];
    free(output);
    return agrees;
}

void *on_small_stack(void *(*work)(void *), void *argument) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    pthread_t thread;
    void *result = NULL;
    if (pthread_create(&thread, &small, work, argument) == 0)
        pthread_join(thread, &result);
    pthread_attr_destroy(&small);
    return result;
}
