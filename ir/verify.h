// Checks what program.h promises, so that a faulty pass is caught where it goes wrong.
#ifndef TEXC_IR_VERIFY_H
#define TEXC_IR_VERIFY_H

#include "ir/program.h"

// Fails with FAULT_INTERNAL on a broken invariant. Placeholders and padded loads are allowed.
void verify_program(const Program *program);

#endif
