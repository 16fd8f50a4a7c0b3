/* Ruby's strings and arrays. */
#pragma once

#include "runtimes/interpreter/captured_stack.h"
#include "runtimes/ruby/layout.h"

struct ruby_text {
    char bytes[CAPTURED_STACK_MAX_NAME_BYTES];
};

/* The first word of the object, or 0 for a value that is none, such as nil or a small integer. */
uint64_t ruby_flags_of(struct remote *memory, uint64_t value);

/* The index is not checked. */
uint64_t ruby_array_item(const struct ruby_layout *layout, struct remote *memory, uint64_t array,
                         uint64_t index);

/* Copies it, cut to fit. False if the value is no string. */
bool ruby_text_read(const struct ruby_layout *layout, struct remote *memory, uint64_t string,
                    struct ruby_text *out);
