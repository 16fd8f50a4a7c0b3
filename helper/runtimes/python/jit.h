/* Unwinding the code that CPython generates: the trampolines of -X perf, and the JIT's traces. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

struct python_jit {
    const struct runtime_target *target;
    const struct interpreter *interpreter;
    struct address_range trampolines; /* the mapping of them that was seen last */
};

/* As step() of struct runtime. */
bool python_jit_step(struct python_jit *jit, struct walk *walk, enum step *step);
