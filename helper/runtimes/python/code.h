/* CPython's code objects: their names, and the lines of their instructions. */
#pragma once

#include "runtimes/interpreter/transcript.h"
#include "runtimes/python/versions.h"

struct python_code {
    const struct python_layout *layout;
    struct remote *memory;
    uint64_t address;
};

/* It borrows `code`. */
struct transcript_frame python_code_frame(const struct python_code *code);

/* The line of the instruction that many bytes into the bytecode, or 0. It decodes no more than
 * *budget bytes of the table, and takes them off. */
unsigned python_code_line(const struct python_code *code, uint64_t offset, size_t *budget);
