#include "cli/bench/c_compiler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/files.h"

typedef struct {
    char **words;
    int count;
} CommandLine;

static const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && value[strspn(value, " \t")] ? value : otherwise;
}

// So that it is neither taken for an option nor searched for.
static char *explicit_path(Scope *scope, const char *path) {
    return scope_format(scope, "%s%s", *path == '/' ? "" : "./", path);
}

// $CC and $CFLAGS are split at spaces. No shell sees them, or the paths.
static CommandLine command_line(Scope *scope, const char *source, const char *library) {
    char *flags =
        scope_format(scope, "%s -O3 -march=native -fPIC -shared -x c SOURCE -x none %s -lm",
                     setting("CC", "cc"), setting("CFLAGS", ""));
    CommandLine line = {ALLOCATE(scope, char *, strlen(flags)), 0};
    for (char *rest = NULL, *word = strtok_r(flags, " \t", &rest); word;
         word = strtok_r(NULL, " \t", &rest))
        line.words[line.count++] =
            strcmp(word, "SOURCE") == 0 ? explicit_path(scope, source) : word;
    line.words[line.count++] = "-o";
    line.words[line.count++] = explicit_path(scope, library);
    return line;
}

static bool succeeds(Scope *scope, CommandLine line, bool is_quiet) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (is_quiet)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child = 0;
    int error = posix_spawnp(&child, line.words[0], &actions, NULL, line.words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        scope_fail(scope, "cannot run the C compiler %s: %s; name one in $CC", line.words[0],
                   strerror(error));
    int status = 0;
    return waitpid(child, &status, 0) == child && status == 0;
}

void *load_c_file(Scope *scope, const char *path) {
    open_for_reading(scope, path);
    Draft *library = draft_open_scratch(scope);
    draft_close(scope, library);
    CommandLine line = command_line(scope, path, draft_location(library));
    line.words[line.count] = "-fopenmp";
    if (!succeeds(scope, line, true)) { // not every compiler has OpenMP
        line.words[line.count] = NULL;
        if (!succeeds(scope, line, false))
            scope_fail(scope, "%s does not compile", path);
    }
    return load_library(scope, draft_location(library));
}

void *load_library(Scope *scope, const char *path) {
    void *library = dlopen(explicit_path(scope, path), RTLD_NOW | RTLD_LOCAL);
    if (!library)
        scope_fail(scope, "cannot load a kernel: %s", dlerror());
    return library;
}
