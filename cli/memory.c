#include "cli/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "cli/text.h"

// What follows `label` on the first line of the file that starts with it, or "".
static char *line_after(Scope *scope, const char *path, const char *label) {
    char line[4096] = "";
    bool found = false;
    FILE *stream = fopen(path, "re");
    if (stream) {
        while (!found && fgets(line, sizeof line, stream))
            found = strncmp(line, label, strlen(label)) == 0;
        (void)fclose(stream);
    }
    line[strcspn(line, "\n")] = '\0';
    return scope_format(scope, "%s", found ? line + strlen(label) : "");
}

static double limit_in(const char *text) {
    char *end = NULL;
    double limit = strtod(text, &end);
    return end == text ? INFINITY : limit;
}

static double cgroup_limit(Scope *scope) {
    double limit = limit_in(line_after(scope, "/sys/fs/cgroup/memory/memory.limit_in_bytes", ""));
    char *group = scope_format(scope, "%s/", line_after(scope, "/proc/self/cgroup", "0::"));
    for (char *slash = strrchr(group, '/'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        const char *path = scope_format(scope, "/sys/fs/cgroup%s/memory.max", group);
        limit = fmin(limit, limit_in(line_after(scope, path, "")));
    }
    return limit;
}

void require_memory(Scope *scope, const char *who, double bytes) {
    double limit = 1024 * (limit_in(line_after(scope, "/proc/meminfo", "MemTotal:")) +
                           limit_in(line_after(scope, "/proc/meminfo", "SwapTotal:")));
    limit = fmin(limit, cgroup_limit(scope));
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0)
        limit = fmin(limit, (double)space.rlim_cur);
    if (bytes > limit)
        scope_fail(scope, "%s needs %s of memory, but only %s is available", who,
                   bytes_text(scope, bytes), bytes_text(scope, limit));
}
