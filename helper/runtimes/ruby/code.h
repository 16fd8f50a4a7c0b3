/* Ruby's instruction sequences: their names, and the lines of their instructions. */
#pragma once

#include "runtimes/interpreter/captured_stack.h"
#include "runtimes/ruby/versions.h"

struct ruby_code {
    const struct ruby_layout *layout;
    struct remote *memory;
    uint64_t iseq, pc;
};

/* For a captured_stack_frame whose function is a ruby_code. It fails unless the pc is in that code.
 */
bool ruby_code_describe(const void *function, struct buffer *out, uint32_t *first_line);

/* The line of the instruction that is running, or 0. */
unsigned ruby_code_line(const struct ruby_code *code);
