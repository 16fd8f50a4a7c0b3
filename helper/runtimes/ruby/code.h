/* The names of Ruby's methods and blocks, and the lines of their instructions. */
#pragma once

#include "runtimes/ruby/classes.h"
#include "runtimes/ruby/symbols.h"

struct ruby_code {
    const struct ruby_classes *classes;
    struct remote *memory;
    uint64_t iseq, pc;
    uint64_t environment; /* of the frame that runs it; 0 leaves its class out */
};

/* For a captured_stack_frame whose function is a ruby_code. */
bool ruby_code_describe(const void *function, struct buffer *out, uint32_t *first_line);

/* A method that is written in C. */
struct ruby_native_method {
    const struct ruby_classes *classes;
    const struct ruby_symbols *symbols;
    struct remote *memory;
    uint64_t entry;
};

/* Likewise, for a ruby_native_method. It has no file. */
bool ruby_native_method_describe(const void *function, struct buffer *out, uint32_t *first_line);

/* Whether the pc is in the code, and its table of lines is plausible. */
bool ruby_code_is_sound(const struct ruby_code *code);

/* The line of the instruction that is running. It is 0 if the code is no longer that of `frame`. */
unsigned ruby_code_line(const struct ruby_code *code, const struct source_frame *frame);
