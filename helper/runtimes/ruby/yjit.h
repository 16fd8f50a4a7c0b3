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
    bool pushes_early;
};

struct yjit yjit_new(const struct runtime_target *target, const struct ruby_vm *vm,
                     const char *version);

/* Whether the context's innermost frame, at `frame`, still has what an earlier call left there. */
bool yjit_is_filling_frame(const struct yjit *yjit, const struct registers *registers,
                           struct remote *memory, uint64_t context, uint64_t frame);

/* As step() of struct runtime. */
bool yjit_step(struct yjit *yjit, struct walk *walk, enum step *step);
