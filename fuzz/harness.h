// What the fuzzers of frontend/ share. A fault is a right answer to bad input; a crash, a hang or
// an internal fault is not.
#ifndef TEXC_FUZZ_HARNESS_H
#define TEXC_FUZZ_HARNESS_H

#include "frontend/frontend.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// Hands the bytes to `read`.
int fuzz_source(const uint8_t *bytes, size_t size, void (*read)(Context *, Source));
// The path of a .bin file that holds `contents` until the next call.
const char *scratch_file(Source contents);
// The program must be well formed, all that texc writes about it must read back, and the check of
// its bounds must end.
void check_program(Program *program);

#endif
