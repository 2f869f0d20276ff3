#include "cli/memory.h"

#include <texc.h>

#include "cli/text.h"

void require_memory(Scope *scope, const char *who, double bytes) {
    double limit = (double)texc_memory_limit();
    if (bytes > limit)
        scope_fail(scope, "%s needs %s of memory, but only %s is available", who,
                   bytes_text(scope, bytes), bytes_text(scope, limit));
}
