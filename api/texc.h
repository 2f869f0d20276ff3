/* texc: a tensor-expression compiler. docs/c-api.md is the guide to this header.
 *
 * Load, parse or build a program, compile it to a kernel, and run the kernel.
 *
 * A function that can fail returns NULL or false and, unless its `error` argument is NULL, stores
 * an error there for the caller to free. Every *_free function accepts NULL, and NULL options mean
 * the defaults. Strings are UTF-8; one that is returned as `const char *` lives as long as the
 * handle that it came from. Any number of threads may use a handle through a const pointer.
 * Later versions may add functions, and members to any enumeration. */
#ifndef TEXC_H
#define TEXC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TEXC_API __attribute__((visibility("default")))

typedef struct texc_error texc_error;
typedef struct texc_options texc_options;
typedef struct texc_program texc_program;
typedef struct texc_kernel texc_kernel;
typedef struct texc_object texc_object;
typedef struct texc_tensor texc_tensor;
typedef struct texc_mapping texc_mapping;
typedef struct texc_stage texc_stage;
typedef struct texc_value texc_value;
typedef struct texc_index texc_index;
typedef struct texc_atom texc_atom;
typedef struct texc_var texc_var;

TEXC_API const char *texc_version(void);
/* The most bytes that the machine, the cgroups and the address space limit allow this process. */
TEXC_API size_t texc_memory_limit(void);
/* Frees what is returned as `char *`. */
TEXC_API void texc_string_free(char *string);

/* Errors */

typedef enum {
    TEXC_ERROR_INPUT = 1,   /* the program or an argument is wrong */
    TEXC_ERROR_UNSUPPORTED, /* it is valid, but texc or this machine cannot do it */
    TEXC_ERROR_LIMIT,
    TEXC_ERROR_MEMORY,
    TEXC_ERROR_SYSTEM,
    TEXC_ERROR_CANCELLED,
    TEXC_ERROR_INTERNAL
} texc_error_kind;

TEXC_API texc_error_kind texc_error_get_kind(const texc_error *error);
TEXC_API const char *texc_error_message(const texc_error *error);
/* "node 12", "line 3, column 7", or "" when there is none. */
TEXC_API const char *texc_error_place(const texc_error *error);
TEXC_API void texc_error_free(texc_error *error);

/* Options. A setter never fails: a bad value is reported by the call that uses the options. */

typedef enum { TEXC_F32, TEXC_F64, TEXC_I32 } texc_dtype;
typedef enum { TEXC_MATH_PRECISE, TEXC_MATH_FAST } texc_math;
/* Called on the compiling thread. Returning false cancels the work. */
typedef bool texc_progress(void *state, const char *activity, int64_t done, int64_t total);

TEXC_API texc_options *texc_options_new(void);
TEXC_API void texc_options_free(texc_options *options);

/* Used when a program is read: */
TEXC_API void texc_options_set_dtype(texc_options *options, texc_dtype dtype);
/* Fixes the dynamic dimensions of a model's input. */
TEXC_API void texc_options_set_shape(texc_options *options, const char *input, const int64_t *shape,
                                     int rank);
/* A model's .mapping file, instead of the one beside it. */
TEXC_API void texc_options_set_mapping(texc_options *options, const char *path);

/* Used when it is compiled: */
/* 0, the default, is as many as affinity and the cgroup quota allow. */
TEXC_API void texc_options_set_threads(texc_options *options, int threads);
TEXC_API void texc_options_set_math(texc_options *options, texc_math math);
TEXC_API void texc_options_set_cpu(texc_options *options, const char *name);
TEXC_API void texc_options_set_as_written(texc_options *options, bool as_written);
/* This input is the same on every run. Compiling reads `data` and keeps what it needs.
 * `data` may be NULL when the program is only shown or simplified. */
TEXC_API void texc_options_set_constant(texc_options *options, const char *input, const void *data);
/* Spends about this long timing the most promising schedules, and keeps the fastest. */
TEXC_API void texc_options_set_tune(texc_options *options, double seconds);
/* Names the generated functions for perf, in /tmp/perf-PID.map. */
TEXC_API void texc_options_set_perf_map(texc_options *options, bool enabled);
TEXC_API void texc_options_set_progress(texc_options *options, texc_progress *progress,
                                        void *state);

/* Tensors: the inputs and outputs of a program or a kernel, which owns them. Row-major. */

TEXC_API const char *texc_tensor_name(const texc_tensor *tensor);
TEXC_API texc_dtype texc_tensor_dtype(const texc_tensor *tensor);
TEXC_API int texc_tensor_rank(const texc_tensor *tensor);
TEXC_API const int64_t *texc_tensor_shape(const texc_tensor *tensor);
/* The variable that runs along an axis, or NULL if it has none. */
TEXC_API const char *texc_tensor_axis_name(const texc_tensor *tensor, int axis);
TEXC_API int64_t texc_tensor_elements(const texc_tensor *tensor);
TEXC_API size_t texc_tensor_bytes(const texc_tensor *tensor);
TEXC_API bool texc_tensor_is_constant(const texc_tensor *tensor);
/* The elements of a constant that comes with its program, such as a model's weights; else NULL. */
TEXC_API const void *texc_tensor_data(const texc_tensor *tensor);

/* Programs. The format (JSON, the text notation, OpenVINO IR) is told from the content. */

TEXC_API texc_program *texc_program_load(const char *path, const texc_options *options,
                                         texc_error **error);
TEXC_API texc_program *texc_program_parse(const void *source, size_t size,
                                          const texc_options *options, texc_error **error);
TEXC_API void texc_program_free(texc_program *program);

TEXC_API int texc_program_warning_count(const texc_program *program);
TEXC_API const char *texc_program_warning(const texc_program *program, int position);

TEXC_API int texc_program_input_count(const texc_program *program);
TEXC_API int texc_program_output_count(const texc_program *program);
TEXC_API const texc_tensor *texc_program_input(const texc_program *program, int position);
TEXC_API const texc_tensor *texc_program_output(const texc_program *program, int position);
/* The position of the input or output that answers to a name, or -1. */
TEXC_API int texc_program_find_input(const texc_program *program, const char *name);
TEXC_API int texc_program_find_output(const texc_program *program, const char *name);

/* Make any named tensor one more input, in place of its definition, or one more output.
 * Both do nothing if it is one already. An unknown name is an error that suggests near ones. */
TEXC_API bool texc_program_supply(texc_program *program, const char *name, texc_error **error);
TEXC_API bool texc_program_expose(texc_program *program, const char *name, texc_error **error);

/* `form` is "text", "json", "dot", "simplified", "trace", "schedule", "loops", "llvm" or "asm". */
TEXC_API char *texc_program_show(const texc_program *program, const char *form,
                                 const texc_options *options, texc_error **error);

/* The reference interpreter: slow, plain, and independent of the compiler. It takes every input,
 * and gives the `count` elements of one output that are at the row-major `positions`, or the first
 * `count` if `positions` is NULL. Floats are computed in f64. */
TEXC_API bool texc_program_evaluate(const texc_program *program, const void *const *inputs,
                                    int output, const int64_t *positions, int64_t count,
                                    double *values, texc_error **error);

/* Reading a program. It owns its parts, and equal parts are the same pointer. Asking for a part
 * that is not there gives NULL or 0. */

/* The program as the compiler sees it before scheduling, with the same inputs and outputs and no
 * padded loads. It can be read, evaluated and shown as text, but not changed or compiled. */
TEXC_API texc_program *texc_program_simplify(const texc_program *program,
                                             const texc_options *options, texc_error **error);
TEXC_API texc_dtype texc_program_dtype(const texc_program *program);

/* At each point of a stage's variables where no condition is negative, tensor[subscripts] = value.
 * Until a program is simplified, each tensor has one stage, whose subscripts are its variables. */
TEXC_API int texc_program_stage_count(const texc_program *program);
TEXC_API const texc_stage *texc_program_stage(const texc_program *program, int position);
TEXC_API const texc_tensor *texc_stage_tensor(const texc_program *program, const texc_stage *stage);
TEXC_API int texc_stage_var_count(const texc_stage *stage);
TEXC_API const texc_var *texc_stage_var(const texc_stage *stage, int position);
TEXC_API const texc_index *texc_stage_subscript(const texc_stage *stage, int axis);
TEXC_API int texc_stage_condition_count(const texc_stage *stage);
TEXC_API const texc_index *texc_stage_condition(const texc_stage *stage, int position);
TEXC_API const texc_value *texc_stage_value(const texc_stage *stage);

typedef enum {
    TEXC_OP_NUMBER = 1,
    TEXC_OP_INDEX = 2,  /* its one index, converted */
    TEXC_OP_LOAD = 3,   /* its indices are the subscripts */
    TEXC_OP_GUARD = 4,  /* operand 0 where none of its indices is negative, else operand 1 */
    TEXC_OP_REDUCE = 5, /* operand 0, folded over its variables */
    TEXC_OP_SELECT = 6, /* operand 1 unless operand 0 is 0, then operand 2 */
    /* Two operands: */
    TEXC_OP_ADD = 100,
    TEXC_OP_SUB = 101,
    TEXC_OP_MUL = 102,
    TEXC_OP_DIV = 103,
    TEXC_OP_MOD = 104,
    TEXC_OP_MAX = 105,
    TEXC_OP_MIN = 106,
    TEXC_OP_POW = 107,
    TEXC_OP_LESS = 108,
    TEXC_OP_EQUAL = 109,
    /* One operand: */
    TEXC_OP_NEG = 200,
    TEXC_OP_ABS = 201,
    TEXC_OP_RELU = 202,
    TEXC_OP_PRELU = 203,
    TEXC_OP_FLOOR = 204,
    TEXC_OP_SQRT = 205,
    TEXC_OP_EXP = 206,
    TEXC_OP_LOG = 207,
    TEXC_OP_TANH = 208,
    TEXC_OP_ERF = 209
} texc_op;

TEXC_API texc_op texc_value_op(const texc_value *value);
TEXC_API double texc_value_number(const texc_value *value);
TEXC_API int texc_value_operand_count(const texc_value *value);
TEXC_API const texc_value *texc_value_operand(const texc_value *value, int position);
TEXC_API int texc_value_index_count(const texc_value *value);
TEXC_API const texc_index *texc_value_index(const texc_value *value, int position);
TEXC_API const texc_tensor *texc_value_tensor(const texc_program *program, const texc_value *value);
/* How far past either end of an axis a load may reach, and read 0. */
TEXC_API int64_t texc_value_padding(const texc_value *value, int axis);
/* TEXC_OP_ADD, TEXC_OP_MAX or TEXC_OP_MIN for a reduction; any other value's own operation. */
TEXC_API texc_op texc_value_reducer(const texc_value *value);
TEXC_API int texc_value_var_count(const texc_value *value);
TEXC_API const texc_var *texc_value_var(const texc_value *value, int position);

/* An index is a constant plus terms, each a coefficient times an atom. */
TEXC_API int64_t texc_index_constant(const texc_index *index);
TEXC_API int texc_index_term_count(const texc_index *index);
TEXC_API int64_t texc_index_coefficient(const texc_index *index, int term);
TEXC_API const texc_atom *texc_index_atom(const texc_index *index, int term);

typedef enum {
    TEXC_ATOM_VAR = 1,
    TEXC_ATOM_DIV = 2,    /* operand 0 over the divisor, rounded down */
    TEXC_ATOM_MOD = 3,    /* what that leaves */
    TEXC_ATOM_PRODUCT = 4 /* of operands 0 and 1 */
} texc_atom_kind;

TEXC_API texc_atom_kind texc_atom_get_kind(const texc_atom *atom);
TEXC_API const texc_var *texc_atom_var(const texc_atom *atom);
TEXC_API const texc_index *texc_atom_operand(const texc_atom *atom, int position);
TEXC_API int64_t texc_atom_divisor(const texc_atom *atom);

/* A variable runs from 0 to below its extent. Names may repeat; the pointer tells them apart. */
TEXC_API const char *texc_var_name(const texc_var *var);
TEXC_API int64_t texc_var_extent(const texc_var *var);

/* Building a program, or adding to one that was read. The first mistake is kept: from then on these
 * give NULL, and whatever uses the program reports that mistake. So a caller checks only once. */

TEXC_API texc_program *texc_program_new(texc_dtype dtype);
/* The first mistake, which the program owns, or NULL. */
TEXC_API const texc_error *texc_program_error(const texc_program *program);

TEXC_API const texc_tensor *texc_build_input(texc_program *program, const char *name,
                                             const int64_t *shape, int rank);
/* An input that is the same on every run; texc_options_set_constant gives its elements. */
TEXC_API const texc_tensor *texc_build_constant_input(texc_program *program, const char *name,
                                                      const int64_t *shape, int rank);
/* A tensor with no definition. A program that reads it compiles once it has been supplied. */
TEXC_API const texc_tensor *texc_build_placeholder(texc_program *program, const char *name,
                                                   const int64_t *shape, int rank);
/* Copies `data`. */
TEXC_API const texc_tensor *texc_build_constant(texc_program *program, const char *name,
                                                const int64_t *shape, int rank, const void *data);
/* name[vars] = value */
TEXC_API const texc_tensor *texc_build_stage(texc_program *program, const char *name,
                                             const texc_var *const *vars, int rank,
                                             const texc_value *value);
TEXC_API void texc_build_output(texc_program *program, const texc_tensor *tensor);

TEXC_API const texc_var *texc_build_var(texc_program *program, const char *name, int64_t extent);
/* A variable from `begin` to below `end`. A stage's axis is read in the range of its variable.
 * The program holds it shifted to begin at 0, and is shown and read back so. */
TEXC_API const texc_var *texc_build_range(texc_program *program, const char *name, int64_t begin,
                                          int64_t end);
TEXC_API const texc_index *texc_build_index_constant(texc_program *program, int64_t constant);
TEXC_API const texc_index *texc_build_index_var(texc_program *program, const texc_var *var);
/* TEXC_OP_ADD, SUB or MUL; or DIV or MOD, which floor, by a positive constant. */
TEXC_API const texc_index *texc_build_index_binary(texc_program *program, texc_op op,
                                                   const texc_index *a, const texc_index *b);

TEXC_API const texc_value *texc_build_number(texc_program *program, double number);
TEXC_API const texc_value *texc_build_convert(texc_program *program, const texc_index *index);
/* `padding` has an entry for each subscript, or is NULL for none. */
TEXC_API const texc_value *texc_build_load(texc_program *program, const texc_tensor *tensor,
                                           const texc_index *const *subscripts, int count,
                                           const int64_t *padding);
TEXC_API const texc_value *texc_build_unary(texc_program *program, texc_op op, const texc_value *a);
TEXC_API const texc_value *texc_build_binary(texc_program *program, texc_op op, const texc_value *a,
                                             const texc_value *b);
TEXC_API const texc_value *texc_build_select(texc_program *program, const texc_value *test,
                                             const texc_value *a, const texc_value *b);
/* `value` where no condition is negative, else `fill`. Only the one that is chosen is read. */
TEXC_API const texc_value *texc_build_guard(texc_program *program,
                                            const texc_index *const *conditions, int count,
                                            const texc_value *value, const texc_value *fill);
/* `reducer` is TEXC_OP_ADD, TEXC_OP_MAX or TEXC_OP_MIN. */
TEXC_API const texc_value *texc_build_reduce(texc_program *program, texc_op reducer,
                                             const texc_var *const *vars, int count,
                                             const texc_value *value);

/* Kernels. One outlives its program, and has the same inputs and outputs in the same order. */

TEXC_API texc_kernel *texc_compile(const texc_program *program, const texc_options *options,
                                   texc_error **error);
TEXC_API void texc_kernel_free(texc_kernel *kernel);

TEXC_API int texc_kernel_input_count(const texc_kernel *kernel);
TEXC_API int texc_kernel_output_count(const texc_kernel *kernel);
TEXC_API const texc_tensor *texc_kernel_input(const texc_kernel *kernel, int position);
TEXC_API const texc_tensor *texc_kernel_output(const texc_kernel *kernel, int position);
TEXC_API int texc_kernel_find_input(const texc_kernel *kernel, const char *name);
TEXC_API int texc_kernel_find_output(const texc_kernel *kernel, const char *name);
TEXC_API size_t texc_kernel_workspace_bytes(const texc_kernel *kernel);
TEXC_API int texc_kernel_threads(const texc_kernel *kernel);
/* The arithmetic of one run of the simplified program, without padded terms. */
TEXC_API double texc_kernel_flops(const texc_kernel *kernel);
/* The part of texc_compile that went into packing constants. */
TEXC_API double texc_kernel_setup_seconds(const texc_kernel *kernel);

/* Buffers need only their element's alignment. The entries of constant inputs are ignored.
 * An output that overlaps another buffer is refused. */
TEXC_API bool texc_kernel_run(const texc_kernel *kernel, const void *const *inputs,
                              void *const *outputs, texc_error **error);

/* Must call work(argument, i) once for each i in [0, count), on any threads and in any order, and
 * return when all have returned. */
typedef void texc_parallel_for(void *state, int count, void (*work)(void *argument, int i),
                               void *argument);

/* Runs in the caller's workspace, on the caller's threads, or both; either may be NULL. */
TEXC_API bool texc_kernel_run_with(const texc_kernel *kernel, const void *const *inputs,
                                   void *const *outputs, void *workspace,
                                   texc_parallel_for *parallel_for, void *state,
                                   texc_error **error);

/* A run is a list of steps. texc_kernel_profile runs once, and stores each one's `seconds`. */
TEXC_API int texc_kernel_step_count(const texc_kernel *kernel);
TEXC_API const char *texc_kernel_step_name(const texc_kernel *kernel, int step);
TEXC_API double texc_kernel_step_flops(const texc_kernel *kernel, int step);
TEXC_API bool texc_kernel_profile(const texc_kernel *kernel, const void *const *inputs,
                                  void *const *outputs, double *seconds, texc_error **error);

/* Ahead of time: an object file and its header, which need neither LLVM nor libtexc. Their
 * identifiers begin with `name`, in which what C does not allow becomes an underscore. */

TEXC_API texc_object *texc_compile_object(const texc_program *program, const char *name,
                                          const texc_options *options, texc_error **error);
TEXC_API void texc_object_free(texc_object *object);
TEXC_API const void *texc_object_bytes(const texc_object *object);
TEXC_API size_t texc_object_size(const texc_object *object);
TEXC_API const char *texc_object_header(const texc_object *object);

/* OpenVINO .mapping files. An entry says that a tensor of the source framework became a port of a
 * layer. The strings of an entry that does not exist are NULL. */

TEXC_API texc_mapping *texc_mapping_load(const char *path, texc_error **error);
/* The entries whose operation, tensor or layer is called `name`, as a mapping of their own.
 * If there are none, that is an error that suggests near names. */
TEXC_API texc_mapping *texc_mapping_find(const texc_mapping *mapping, const char *name,
                                         texc_error **error);
TEXC_API void texc_mapping_free(texc_mapping *mapping);

TEXC_API int texc_mapping_count(const texc_mapping *mapping);
TEXC_API const char *texc_mapping_operation(const texc_mapping *mapping, int entry);
/* Where the file only numbers an operation's outputs, this is "operation:number". */
TEXC_API const char *texc_mapping_tensor(const texc_mapping *mapping, int entry);
TEXC_API const char *texc_mapping_layer(const texc_mapping *mapping, int entry);
TEXC_API const char *texc_mapping_port(const texc_mapping *mapping, int entry);

#ifdef __cplusplus
}
#endif

#endif
