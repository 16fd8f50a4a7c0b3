/* Unwinding the code that YJIT generates, which has no tables.
 *
 * It keeps Ruby's own frames as the interpreter does, and goes from one method to another by
 * jumping. So however many methods it is in, it has one small native frame. */
#pragma once

#include "runtimes/ruby/vm.h"
#include "symbols/eh_frame.h"

struct yjit {
    const struct runtime_target *target;
    const struct ruby_vm *vm;
    struct address_range code; /* the mapping of it that was seen last */
};

/* As step() of struct runtime. */
bool yjit_step(struct yjit *yjit, struct walk *walk, enum step *step);
