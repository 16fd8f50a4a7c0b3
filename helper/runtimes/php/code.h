/* Naming PHP's functions, and finding their lines. */
#pragma once

#include "runtimes/interpreter/captured_stack.h"
#include "runtimes/php/layout.h"

struct php_function {
    const struct php_layout *layout;
    struct remote *memory;
    uint64_t address;
    bool outermost; /* nothing called it */
};

/* Copies a string, cut to fit and at its first NUL. False if there is no string at the address. */
bool php_string(const struct php_layout *layout, struct remote *memory, uint64_t address, char *out,
                size_t size);

/* Whether it is written in C. */
bool php_is_builtin(const struct php_function *function);

bool php_has_instruction(const struct php_function *function, uint64_t instruction);

/* It borrows `function`, and reads nothing unless the function has to be described. */
struct captured_stack_frame php_frame(const struct php_function *function, uint64_t instruction);

/* For script_stack.find_line. */
unsigned php_find_line(const struct php_layout *layout, struct remote *memory,
                       struct code_position position, const struct source_frame *frame);
