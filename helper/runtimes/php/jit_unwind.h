/* Unwinding the code that opcache's JIT and PCRE's generate. Neither has unwind tables or a frame
 * pointer. */
#pragma once

#include "runtimes/interpreter/interpreter.h"

enum {
    PHP_LOOP_CALLERS = 3
};

struct php_loop {
    struct address_range code;
    /* The functions that call it, and for each the part that the compiler may have split off. */
    struct address_range callers[2 * PHP_LOOP_CALLERS];
};

void php_loop_find(const struct runtime_target *target, struct php_loop *loop);

/* Moves the walk from generated code to the nearest native frame. False if none is found. */
bool php_leave_generated_code(const struct php_loop *loop, struct walk *walk);
