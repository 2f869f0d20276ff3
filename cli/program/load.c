#include "cli/program/load.h"

#include <fnmatch.h>
#include <string.h>

#include "cli/io/reading.h"
#include "cli/io/text.h"
#include "cli/io/timing.h"
#include "cli/program/schedule.h"
#include "cli/program/sizes.h"

enum { MOST_NAMED = 20 }; // inputs in one message

static void free_options(void *options) {
    texc_options_free(options);
}

static void free_program(void *program) {
    texc_program_free(program);
}

void check_error(const ProgramFile *file, texc_error *error) {
    progress_hide(file->progress);
    if (error)
        fail_in_file(file->context, file->path, error);
}

static bool show_progress(void *progress, const char *activity, int64_t done, int64_t total) {
    progress_show(progress, activity, total > 0 ? (double)done / (double)total : 0);
    return true;
}

static void set_shape(Context *context, texc_options *options, const char *word) {
    Assignment assignment = split_assignment(context, word);
    Words extents = split_words(context, assignment.value, ',');
    extents.count -= !*extents.items[extents.count - 1]; // a scalar has none
    Counts shape = {0};
    EACH (extent, extents)
        PUSH(context, shape, whole_number(*extent));
    if (!assignment.name || CONTAINS(shape, -1))
        fail(context, FAULT_INPUT, NULL,
             "--shape takes a name and extents, as in x=1,3,224,224, not '%s'", word);
    texc_options_set_shape(options, assignment.name, shape.items, shape.count);
}

// Among several files, --shape and --mapping are for the models. With no model they go to each
// file, and the library refuses them.
static bool takes_model_options(const Arguments *arguments, const char *path) {
    bool has_model = false;
    EACH (operand, arguments->operands)
        has_model |= fnmatch("*.xml", *operand, FNM_CASEFOLD) == 0;
    return !has_model || fnmatch("*.xml", path, FNM_CASEFOLD) == 0;
}

static texc_options *make_options(Context *context, const Arguments *arguments, const char *path,
                                  ProgressBar *progress) {
    bool is_for_model = takes_model_options(arguments, path);
    texc_options *options = texc_options_new();
    defer(context, free_options, options);
    if (arguments->dtype)
        texc_options_set_dtype(options, (texc_dtype)(arguments->dtype - 1));
    if (arguments->math)
        texc_options_set_math(options, (texc_math)(arguments->math - 1));
    if (is_for_model && arguments->mapping)
        texc_options_set_mapping(options, arguments->mapping);
    if (arguments->cpu)
        texc_options_set_cpu(options, arguments->cpu);
    for (int i = 0; is_for_model && i < arguments->shapes.count; i++)
        set_shape(context, options, arguments->shapes.items[i]);
    texc_options_set_threads(options, (int)arguments->threads);
    texc_options_set_as_written(options, arguments->as_written);
    texc_options_set_tune(options, arguments->tune);
    texc_options_set_cache(options, !arguments->no_cache);
    texc_options_set_perf_map(options, arguments->perf_map);
    texc_options_set_progress(options, show_progress, progress);
    return options;
}

static void read_program(ProgramFile *file, const char *path) {
    texc_error *error = NULL;
    bool is_piped = is_standard_input(path);
    Bytes source = is_piped ? read_whole_file(file->context, path) : (Bytes){0};
    const char *unread = set_sizes(file->context, file->arguments, path, file->options);
    double start = now();
    file->program = is_piped ? texc_program_parse(source.data, source.size, file->options, &error)
                             : texc_program_load(path, file->options, &error);
    file->load_seconds = now() - start;
    if (error && unread && strstr(texc_error_message(error), MISSING_SIZE))
        tell("note: %s", unread);
    check_error(file, error);
    defer(file->context, free_program, file->program);
}

static ProgramFile *open_program(Context *context, const Arguments *arguments, const char *path) {
    ProgramFile *file = NEW(context, ProgramFile);
    *file = (ProgramFile){.context = context,
                          .arguments = arguments,
                          .path = file_title(path),
                          .progress = progress_new(context)};
    file->options = make_options(context, arguments, path, file->progress);
    read_program(file, path);
    return file;
}

static bool has_stage(const texc_program *program, const char *name) {
    for (int i = 0; i < texc_program_stage_count(program); i++)
        if (strcmp(texc_tensor_name(texc_stage_tensor(program, texc_program_stage(program, i))),
                   name) == 0)
            return true;
    return false;
}

typedef struct {
    const ProgramFile *asker;
    const char *path, *stage;
    bool is_found;
} StageQuery;

static void look_for_stage(void *argument) {
    StageQuery *query = argument;
    ProgramFile *other = open_program(query->asker->context, query->asker->arguments, query->path);
    query->is_found = has_stage(other->program, query->stage);
}

static bool is_only_in_other_files(const ProgramFile *file, const char *stage) {
    if (file->arguments->operands.count == 1 || has_stage(file->program, stage))
        return false;
    StageQuery query = {.asker = file, .stage = stage};
    EACH (path, file->arguments->operands) {
        query.path = *path;
        if (!query.is_found && !is_standard_input(*path))
            attempt(file->context, look_for_stage, &query);
    }
    return query.is_found;
}

// Among several files, --keep is for those that have the stage. If none has it, the library
// refuses.
static void keep_stages(const ProgramFile *file) {
    EACH (stage, file->arguments->kept)
        if (!is_only_in_other_files(file, *stage))
            texc_options_keep(file->options, *stage);
}

static int find_input(const ProgramFile *file, const char *option, const char *name) {
    int position = texc_program_find_input(file->program, name);
    if (position >= 0)
        return position;
    Text names = {0};
    for (int i = 0; i < file->input_count && i < MOST_NAMED; i++)
        append(file->context, &names, "%s%s", i ? ", " : "", file->inputs[i].array.name);
    fail(file->context, FAULT_INPUT, NULL, "%s: %s %s: there is no such input (the inputs are: %s)",
         file->path, option, name, names.length ? names.chars : "none");
}

static void supply_inputs(ProgramFile *file) {
    EACH (word, file->arguments->inputs) {
        Assignment input = split_assignment(file->context, *word);
        if (!input.name || !*input.value)
            fail(file->context, FAULT_INPUT, NULL,
                 "--input takes NAME=X, as in A=a.npy or A=ones, not '%s'", *word);
        texc_error *error = NULL;
        texc_program_supply(file->program, input.name, &error);
        check_error(file, error);
    }
}

static void expose_outputs(ProgramFile *file) {
    Words words = file->arguments->outputs;
    int own_outputs = texc_program_output_count(file->program);
    file->saved_outputs = NEW_ARRAY(file->context, int, words.count);
    for (int i = 0; i < words.count; i++) {
        Assignment output = split_assignment(file->context, words.items[i]);
        texc_error *error = NULL;
        if (!*output.value)
            fail(file->context, FAULT_INPUT, NULL, "--output %s has no path", words.items[i]);
        if (!output.name && own_outputs != 1)
            fail(file->context, FAULT_INPUT, NULL,
                 "%s has %d outputs; choose one with --output NAME=%s", file->path, own_outputs,
                 output.value);
        if (output.name && !texc_program_expose(file->program, output.name, &error)) {
            if (strchr(output.name, '/'))
                tell("note: a path with = in it needs a name first: --output NAME=%s",
                     words.items[i]);
            fail_in_file(file->context, file->path, error);
        }
        PUSH(file->context, file->saved_paths, output.value);
        file->saved_outputs[i] =
            output.name ? texc_program_find_output(file->program, output.name) : 0;
    }
    file->output_count = texc_program_output_count(file->program);
}

static void describe_inputs(ProgramFile *file) {
    const Arguments *arguments = file->arguments;
    file->input_count = texc_program_input_count(file->program);
    file->inputs = NEW_ARRAY(file->context, Input, file->input_count);
    file->input_data = NEW_ARRAY(file->context, const void *, file->input_count);
    const Domain *domains = find_domains(file->context, file->program);
    for (int i = 0; i < file->input_count; i++) {
        const texc_tensor *tensor = texc_program_input(file->program, i);
        file->inputs[i] =
            (Input){array_like(tensor), NULL, texc_tensor_is_constant(tensor), domains[i]};
    }
    EACH (word, arguments->inputs) {
        Assignment given = split_assignment(file->context, *word);
        Input *input = &file->inputs[find_input(file, "--input", given.name)];
        if (input->source)
            fail(file->context, FAULT_INPUT, NULL, "--input gives %s twice", given.name);
        input->source = given.value;
    }
    EACH (name, arguments->constants)
        file->inputs[find_input(file, "--const", *name)].is_constant = true;
    for (int i = 0; i < file->input_count; i++)
        if (file->inputs[i].is_constant)
            texc_options_set_constant(file->options, file->inputs[i].array.name, NULL);
}

static bool is_narrow_float(const texc_tensor *tensor) {
    return is_float(texc_tensor_dtype(tensor)) && texc_tensor_dtype(tensor) != TEXC_F64;
}

static bool is_all_f64(const texc_program *program) {
    for (int i = 0; i < texc_program_input_count(program); i++)
        if (is_narrow_float(texc_program_input(program, i)))
            return false;
    for (int i = 0; i < texc_program_stage_count(program); i++)
        if (is_narrow_float(texc_stage_tensor(program, texc_program_stage(program, i))))
            return false;
    return true;
}

ProgramFile *load_program(Context *context, const Arguments *arguments, const char *path) {
    ProgramFile *file = open_program(context, arguments, path);
    for (int i = 0; i < texc_program_warning_count(file->program); i++)
        tell("%s: warning: %s", file->path, texc_program_warning(file->program, i));
    keep_stages(file);
    load_schedule(file);
    supply_inputs(file);
    expose_outputs(file);
    describe_inputs(file);
    file->is_all_f64 = is_all_f64(file->program);
    return file;
}

bool input_is_random(const Input *input) {
    return !input->source || strcmp(input->source, "random") == 0;
}

void require_input_values(const ProgramFile *file, bool only_constants) {
    const char *first = NULL, *names = NULL;
    int count = 0;
    for (const Input *input = file->inputs; input < file->inputs + file->input_count; input++) {
        if (input->source || (only_constants && !input->is_constant) || input->array.count == 0)
            continue;
        if (count++ == 0)
            first = names = input->array.name;
        else if (count <= MOST_NAMED)
            names = format(file->context, "%s, %s", names, input->array.name);
    }
    if (count > 0)
        fail(file->context, FAULT_INPUT, NULL,
             "%s: no values are given for %s%s; give --input %s=FILE.npy, or ask for random "
             "ones with --input %s=random",
             file->path, names, count > MOST_NAMED ? " and others" : "", first, first);
}

texc_program *simplify_program_file(const ProgramFile *file, const texc_options *options) {
    texc_error *error = NULL;
    texc_program *simplified = texc_program_simplify(file->program, options, &error);
    check_error(file, error);
    defer(file->context, free_program, simplified);
    return simplified;
}
