#ifndef TEXC_CLI_MEMORY_H
#define TEXC_CLI_MEMORY_H

#include "cli/scope.h"

// Fails unless the machine, the cgroup and the process's limits all allow this much. An allocation
// alone does not tell: Linux grants it, and kills the process when the pages are touched.
void require_memory(Scope *scope, const char *who, double bytes);

#endif
