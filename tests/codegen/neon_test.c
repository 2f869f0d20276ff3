// Whole programs compiled ahead of time for NEON, run under an emulator against the interpreter.
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/texc.h"
#include "ir/arithmetic.h"
#include "tests/fenced.h"
#include "tests/test.h"

#define COMPILER "aarch64-linux-gnu-gcc"
#define EMULATOR "qemu-aarch64"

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

typedef struct {
    Context *context;
    ElementType type;
    const char *folder;
    texc_program *program;
    const void *inputs[2];
} Trial;

static const char *path_of(const Trial *trial, const char *name) {
    return format(trial->context, "%s/%s", trial->folder, name);
}

static void write_bytes(const Trial *trial, const char *name, const char *mode, const void *bytes,
                        size_t size) {
    FILE *file = fopen(path_of(trial, name), mode);
    bool is_written = file && fwrite(bytes, 1, size, file) == size;
    if (!file || fclose(file) != 0 || !is_written)
        fail(trial->context, FAULT_SYSTEM, name, "it cannot be written");
}

// Reads "input" and writes "output". Gives the exit status, or -1 if there is no such command.
static int run_in_folder(const Trial *trial, const char *const *arguments) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, trial->folder);
    posix_spawn_file_actions_addopen(&actions, 0, "input", O_RDONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, 1, "output", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

static void write_inputs(Trial *trial) {
    uint64_t seed = 1;
    for (int i = 0; i < COUNT_OF(trial->inputs); i++) {
        const texc_tensor *input = texc_program_input(trial->program, i);
        void *elements = allocate(trial->context, texc_tensor_bytes(input), 1);
        for (int64_t at = 0; at < texc_tensor_elements(input); at++)
            store_element(trial->type, elements, at,
                          (double)(2 * random_between(&seed, -5, 4) + 1));
        write_bytes(trial, "input", i == 0 ? "w" : "a", elements, texc_tensor_bytes(input));
        trial->inputs[i] = elements;
    }
}

// Its buffers lie end to end, as they do in its input and output.
static void write_main(const Trial *trial) {
    Context *context = trial->context;
    Text arguments = {0};
    size_t end = 0, input_end = 0;
    int inputs = COUNT_OF(trial->inputs);
    for (int i = 0; i < inputs + texc_program_output_count(trial->program); i++) {
        append(context, &arguments, "(void *)(bytes + %zu), ", end);
        end += texc_tensor_bytes(i < inputs ? texc_program_input(trial->program, i)
                                            : texc_program_output(trial->program, i - inputs));
        input_end = i < inputs ? end : input_end;
    }
    const char *text = format(context,
                              "#include \"kernel.h\"\n#include <stdio.h>\n"
                              "static _Alignas(8) char bytes[%zu];\n"
                              "int main(void) {\n"
                              "    return !fread(bytes, %zu, 1, stdin) || kernel_run(%s1) ||\n"
                              "           !fwrite(bytes + %zu, %zu, 1, stdout);\n}\n",
                              end, input_end, arguments.chars, input_end, end - input_end);
    write_bytes(trial, "main.c", "w", text, strlen(text));
}

static void write_object(const Trial *trial) {
    texc_options *options = texc_options_new();
    texc_options_set_cpu(options, "neon");
    texc_error *error = NULL;
    texc_object *object = texc_compile_object(trial->program, "kernel", options, &error);
    texc_options_free(options);
    if (!object)
        fail(trial->context, FAULT_INTERNAL, NULL, "%s", texc_error_message(error));
    const char *header = texc_object_header(object);
    write_bytes(trial, "kernel.o", "w", texc_object_bytes(object), texc_object_size(object));
    write_bytes(trial, "kernel.h", "w", header, strlen(header));
    texc_object_free(object);
}

static void expect_output(const Trial *trial, int position, FILE *file) {
    const texc_tensor *output = texc_program_output(trial->program, position);
    int64_t count = texc_tensor_elements(output), at = 0;
    void *found = allocate(trial->context, texc_tensor_bytes(output), 1);
    double *wanted = NEW_ARRAY(trial->context, double, count);
    CU_ASSERT(fread(found, texc_tensor_bytes(output), 1, file) == 1);
    CU_ASSERT(
        texc_program_evaluate(trial->program, trial->inputs, position, NULL, count, wanted, NULL));
    double tolerance = trial->type == TYPE_F32 ? 1e-5 : 1e-13;
    while (at < count && fabs(element_at(trial->type, found, at) - wanted[at]) <= tolerance)
        at++;
    EXPECT(at == count, "%s in %s differs at %d", texc_tensor_name(output), type_name(trial->type),
           (int)at);
}

static void free_program(void *program) {
    texc_program_free(program);
}

static void try_source(Trial *trial, ElementType type, const char *source) {
    trial->type = type;
    trial->program = texc_program_parse(source, strlen(source), NULL, NULL);
    if (!EXPECT(trial->program, "this does not parse:\n%s", source))
        return;
    defer(trial->context, free_program, trial->program);
    write_inputs(trial);
    write_main(trial);
    write_object(trial);
    const char *link[] = {COMPILER,   "-static", "-pthread", "main.c",
                          "kernel.o", "-o",      "main",     NULL};
    CU_ASSERT_EQUAL(run_in_folder(trial, link), 0);
    CU_ASSERT_EQUAL(run_in_folder(trial, (const char *[]){EMULATOR, "./main", NULL}), 0);

    FILE *file = fopen(path_of(trial, "output"), "r");
    if (!EXPECT(file, "there is no output"))
        return;
    for (int i = 0; i < texc_program_output_count(trial->program); i++)
        expect_output(trial, i, file);
    (void)fclose(file);
}

TEST(neon_code_agrees_with_the_interpreter) {
    Trial trial = {.context = context, .folder = BUILD_DIR "/tests/neon"};
    mkdir(trial.folder, 0700);
    if (run_in_folder(&trial, (const char *[]){COMPILER, "--version", NULL}) < 0 ||
        run_in_folder(&trial, (const char *[]){EMULATOR, "--version", NULL}) < 0) {
        printf("SKIPPED: it needs the packages qemu-user and gcc-aarch64-linux-gnu ... ");
        return;
    }
    try_source(&trial, TYPE_F32, INPUTS("f32") STAGES CURVES);
    try_source(&trial, TYPE_F64, INPUTS("f64") STAGES CURVES);
    try_source(&trial, TYPE_I32, INPUTS("i32") STAGES);
}
