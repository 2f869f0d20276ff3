// What the fuzzers of frontend/ share. A fault is a right answer to bad input; a crash, a hang or
// an internal fault is not.
#ifndef TEXC_FUZZ_HARNESS_H
#define TEXC_FUZZ_HARNESS_H

#include "frontend/frontend.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// Hands the decoded bytes to `read`.
int fuzz_source(const uint8_t *bytes, size_t size, void (*read)(Context *, Source));
// Aborts unless all that texc writes about the program can be read back.
void check_round_trips(const Program *program);

#endif
