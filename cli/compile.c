// texc compile: write an object and its header.
#include <string.h>

#include "cli/commands.h"
#include "cli/compiled.h"
#include "cli/drafts.h"
#include "cli/text.h"

static void free_object(void *object) {
    texc_object_free(object);
}

// Random weights in an object are rarely what was meant, and nor are weights that are left out.
static void note_surprises(const Subject *subject) {
    for (int i = 0; i < subject->input_count; i++) {
        const Input *input = &subject->inputs[i];
        const char *name = input->array.name;
        if (input->is_constant && !input->source)
            tell("note: the constant %s is random; --input %s=FILE.npy gives its values", name,
                 name);
        if (!input->is_constant && input->source && strcmp(input->source, "random") != 0)
            tell("note: the values of %s are not in the object; --const %s puts them there", name,
                 name);
    }
}

static Status compile(Scope *scope, const Arguments *arguments) {
    const char *path = arguments->object;
    size_t length = path ? strlen(path) : 0;
    if (length < strlen("x.o") || strcmp(path + length - 2, ".o") != 0)
        scope_fail(scope, "compile needs -o NAME.o, and writes NAME.h beside it");
    const char *stem = scope_format(scope, "%.*s", (int)length - 2, path);
    const char *slash = strrchr(stem, '/');
    const char *name = arguments->name ? arguments->name : slash ? slash + 1 : stem;
    const char *paths[] = {path, scope_format(scope, "%s.h", stem)};
    Drafts *drafts = drafts_new(scope, paths, LENGTH(paths));

    Subject *subject = subject_load(scope, arguments, arguments->operands.items[0]);
    subject_bind_constants(subject);
    texc_error *error = NULL;
    texc_object *object = texc_compile_object(subject->program, name, subject->options, &error);
    progress_hide(subject->progress);
    if (!object)
        subject_fail(subject, error);
    scope_own(scope, object, free_object);
    note_surprises(subject);

    (void)fwrite(texc_object_bytes(object), 1, texc_object_size(object), drafts_next(drafts));
    (void)fputs(texc_object_header(object), drafts_next(drafts));
    drafts_commit(drafts);
    return STATUS_OK;
}

const Command compile_command = {
    .name = "compile",
    .operands = "FILE -o NAME.o",
    .least_operands = 1,
    .most_operands = 1,
    .groups = TAKES_PROGRAM | TAKES_OBJECT,
    .summary = "Write an object and a C header that need no LLVM",
    .examples = "  texc compile conv.tx --const K --input K=weights.npy -o conv.o\n"
                "  texc compile matmul.tx --cpu neon --threads 4 -o matmul.o\n",
    .run = compile,
};
