/* CPython's code objects: their names, and the lines of their instructions. */
#pragma once

#include "runtimes/interpreter/captured_stack.h"
#include "runtimes/python/layout.h"

struct python_code {
    const struct python_layout *layout;
    struct remote *memory;
    uint64_t address;
    uint64_t type; /* what it should have */
};

/* For a captured_stack_frame whose function is a python_code. */
bool python_code_describe(const void *function, struct buffer *out, uint32_t *first_line);

/* The line of the instruction that many bytes into the bytecode, or 0. */
unsigned python_code_line(const struct python_code *code, uint64_t offset);
