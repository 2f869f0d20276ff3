#include "cli/drafts.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "cli/temporary.h"

typedef struct {
    const char *path;        // as the user wrote it
    const char *destination; // with links followed; NULL for what is written directly
    const char *identity;    // the same for any two paths to one place; NULL for a device
    int standard_output;     // a descriptor for it, if that is the place; else -1
    struct stat old;         // with a mode of 0 if there is no such file yet
    Temporary *temporary;
} Draft;

struct Drafts {
    Scope *scope;
    Draft *items;
    int count, opened;
    FILE *stream; // of the last one opened
};

static _Noreturn void fail_to_write(Scope *scope, const Draft *draft) {
    scope_fail(scope, "cannot write %s: %s", draft->path, strerror(errno));
}

static const char *folder_of(Scope *scope, const char *path) {
    return dirname(scope_format(scope, "%s", path));
}

// Also where the last link leads to nothing yet. NULL for an open descriptor, a link in /proc.
static const char *follow_links(Scope *scope, const char *path) {
    char target[PATH_MAX];
    for (int length; (length = (int)readlink(path, target, sizeof target)) > 0;) {
        const char *folder = folder_of(scope, path);
        struct statfs system;
        if (statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
            return NULL;
        path = scope_format(scope, "%s/%.*s", *target == '/' ? "" : folder, length, target);
    }
    return path;
}

// Sharing a terminal or /dev/null with the report does no harm.
static bool is_standard_output(const struct stat *file) {
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && !S_ISCHR(output.st_mode) &&
           file->st_dev == output.st_dev && file->st_ino == output.st_ino;
}

static void take_standard_output(Scope *scope, Draft *draft) {
    draft->path = draft->identity = "standard output";
    draft->standard_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (draft->standard_output < 0)
        fail_to_write(scope, draft);
}

static void find_destination(Scope *scope, Draft *draft) {
    draft->destination = follow_links(scope, draft->path);
    if (!draft->destination)
        return;
    const char *folder = folder_of(scope, draft->destination);
    const char *slash = strrchr(draft->destination, '/');
    struct stat status;
    if (stat(folder, &status) != 0 || access(folder, W_OK | X_OK) != 0)
        fail_to_write(scope, draft);
    draft->identity =
        scope_format(scope, "%ju %ju %s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                     slash ? slash + 1 : draft->destination);
}

static Draft plan_draft(Scope *scope, const char *path) {
    Draft draft = {.path = path, .standard_output = -1};
    bool exists = stat(path, &draft.old) == 0;
    if (strcmp(path, "-") == 0 || (exists && is_standard_output(&draft.old))) {
        take_standard_output(scope, &draft);
        return draft;
    }
    if (S_ISDIR(draft.old.st_mode))
        scope_fail(scope, "cannot write %s: it is a folder", path);
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        fail_to_write(scope, &draft);
    if (!exists || S_ISREG(draft.old.st_mode))
        find_destination(scope, &draft);
    return draft;
}

static void abandon(void *resource) {
    Drafts *drafts = resource;
    if (drafts->stream)
        (void)fclose(drafts->stream);
}

Drafts *drafts_new(Scope *scope, const char *const *paths, int count) {
    Drafts *drafts = ALLOCATE(scope, Drafts, 1);
    *drafts = (Drafts){.scope = scope, .items = ALLOCATE(scope, Draft, count), .count = count};
    bool diverts_report = false;
    for (int i = 0; i < count; i++) {
        Draft draft = drafts->items[i] = plan_draft(scope, paths[i]);
        diverts_report = diverts_report || draft.standard_output >= 0;
        for (const Draft *other = drafts->items; other < drafts->items + i; other++)
            if (draft.identity && other->identity && strcmp(draft.identity, other->identity) == 0)
                scope_fail(scope, "two outputs would be written to %s", draft.path);
    }
    if (diverts_report)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return scope_own(scope, drafts, abandon);
}

// As far as this user and this file system allow.
static void set_permissions(int descriptor, const struct stat *old) {
    mode_t mask = umask(0);
    umask(mask);
    if (old->st_mode && fchown(descriptor, old->st_uid, old->st_gid) != 0)
        (void)!fchown(descriptor, (uid_t)-1, old->st_gid);
    fchmod(descriptor, old->st_mode ? old->st_mode & 0777 : 0666 & ~mask);
}

static FILE *open_draft(Scope *scope, Draft *draft) {
    if (draft->standard_output >= 0)
        return fdopen(draft->standard_output, "wb");
    if (!draft->destination)
        return fopen(draft->path, "wbe");
    // In the same folder, because a rename cannot cross file systems.
    int descriptor = -1;
    draft->temporary = temporary_new(scope, folder_of(scope, draft->destination), &descriptor);
    if (!draft->temporary)
        return NULL;
    set_permissions(descriptor, &draft->old);
    return fdopen(descriptor, "wb");
}

static void close_last(Drafts *drafts) {
    FILE *stream = drafts->stream;
    if (!stream)
        return;
    drafts->stream = NULL;
    bool failed = ferror(stream);
    if (fclose(stream) != 0 || failed)
        fail_to_write(drafts->scope, &drafts->items[drafts->opened - 1]);
}

FILE *drafts_next(Drafts *drafts) {
    close_last(drafts);
    Draft *draft = &drafts->items[drafts->opened++];
    drafts->stream = open_draft(drafts->scope, draft);
    if (!drafts->stream)
        fail_to_write(drafts->scope, draft);
    return drafts->stream;
}

void drafts_commit(Drafts *drafts) {
    close_last(drafts);
    const Draft *draft = drafts->items, *end = draft + drafts->count;
    hold_signals();
    while (draft < end &&
           (!draft->temporary || temporary_keep(draft->temporary, draft->destination)))
        draft++;
    release_signals();
    if (draft < end)
        fail_to_write(drafts->scope, draft);
}
