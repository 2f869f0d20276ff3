#include "cli/files.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/text.h"

enum { MAX_STANDARD_INPUT = 1 << 28 };

struct Draft {
    const char *path;        // as the user wrote it
    const char *destination; // with links followed; NULL for a device or a pipe
    char *_Atomic temporary; // NULL when there is nothing to remove
    FILE *stream;
    Draft *_Atomic older;
};

// A signal handler can reach only a global.
static Draft *_Atomic newest_draft;

static void close_stream(void *stream) {
    (void)fclose(stream);
}

FILE *open_for_reading(Scope *scope, const char *path) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        scope_fail(scope, "cannot read %s: %s", path, strerror(errno));
    return scope_own(scope, stream, close_stream);
}

Bytes read_standard_input(Scope *scope) {
    char *data = NULL;
    size_t size = 0;
    for (size_t capacity = 1 << 16; !feof(stdin); capacity *= 2) {
        if (capacity > MAX_STANDARD_INPUT)
            scope_fail(scope, "standard input is past the limit of %s",
                       bytes_text(scope, MAX_STANDARD_INPUT));
        char *larger = ALLOCATE(scope, char, capacity);
        data = data ? memcpy(larger, data, size) : larger;
        size += fread(data + size, 1, capacity - size, stdin);
        if (ferror(stdin))
            scope_fail(scope, "cannot read standard input: %s", strerror(errno));
    }
    return (Bytes){data, size};
}

static void remove_drafts_and_die(int number) {
    for (const Draft *draft = newest_draft; draft; draft = draft->older) {
        const char *temporary = draft->temporary;
        if (temporary)
            unlink(temporary);
    }
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void catch_interruptions(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (int i = 0; i < LENGTH(numbers); i++)
        if (signal(numbers[i], remove_drafts_and_die) == SIG_IGN)
            (void)signal(numbers[i], SIG_IGN);
}

static void discard(void *resource) {
    Draft *draft = resource;
    if (draft->stream)
        (void)fclose(draft->stream);
    if (draft->temporary)
        unlink(draft->temporary);
    Draft *_Atomic *link = &newest_draft;
    while (*link != draft)
        link = &(*link)->older;
    *link = draft->older;
}

static _Noreturn void fail_to_write(Scope *scope, const Draft *draft) {
    scope_fail(scope, "cannot write %s: %s", draft->path, strerror(errno));
}

// In the same folder, because a rename cannot cross file systems.
static char *name_beside(Scope *scope, const char *path) {
    const char *slash = strrchr(path, '/');
    return scope_format(scope, "%.*s.texc-XXXXXX", slash ? (int)(slash + 1 - path) : 0, path);
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_temporary(Draft *draft, char *name, mode_t mode) {
    draft->temporary = name;
    int descriptor = mkstemp(name);
    if (descriptor < 0) {
        draft->temporary = NULL;
        return NULL;
    }
    fchmod(descriptor, mode);
    return fdopen(descriptor, "wb");
}

static Draft *draft_new(Scope *scope, const char *path) {
    Draft *draft = ALLOCATE(scope, Draft, 1);
    draft->path = path;
    draft->older = newest_draft;
    newest_draft = draft;
    scope_own(scope, draft, discard);
    catch_interruptions();
    return draft;
}

Draft *draft_open(Scope *scope, const char *path) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    char *resolved = realpath(path, NULL);
    const char *destination = resolved ? scope_own(scope, resolved, free) : path;
    char *name = name_beside(scope, destination);
    Draft *draft = draft_new(scope, path);
    if (exists && !S_ISREG(status.st_mode)) {
        draft->stream = fopen(path, "wbe");
    } else if (!exists || access(path, W_OK) == 0) {
        draft->destination = destination;
        draft->stream = open_temporary(draft, name, exists ? status.st_mode : new_file_mode());
    }
    if (!draft->stream)
        fail_to_write(scope, draft);
    return draft;
}

Draft *draft_open_scratch(Scope *scope) {
    const char *folder = getenv("TMPDIR");
    char *name = scope_format(scope, "%s/texc-XXXXXX", folder && *folder ? folder : "/tmp");
    Draft *draft = draft_new(scope, name);
    draft->stream = open_temporary(draft, name, 0600);
    if (!draft->stream)
        fail_to_write(scope, draft);
    return draft;
}

FILE *draft_stream(const Draft *draft) {
    return draft->stream;
}

const char *draft_location(const Draft *draft) {
    return draft->temporary ? draft->temporary : draft->path;
}

void draft_close(Scope *scope, Draft *draft) {
    FILE *stream = draft->stream;
    if (!stream)
        return;
    draft->stream = NULL;
    bool failed = ferror(stream);
    if (fclose(stream) != 0 || failed)
        fail_to_write(scope, draft);
}

void draft_commit(Scope *scope, Draft *draft) {
    draft_close(scope, draft);
    if (draft->destination && rename(draft->temporary, draft->destination) != 0)
        fail_to_write(scope, draft);
    draft->temporary = NULL;
}
