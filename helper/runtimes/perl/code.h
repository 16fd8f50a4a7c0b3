/* Naming Perl's subs, and its code outside any sub. */
#pragma once

#include "runtimes/interpreter/captured_stack.h"
#include "runtimes/perl/layout.h"

struct perl_code {
    const struct perl_layout *layout;
    struct remote *memory;
    uint64_t address;
    const char *label;
};

/* Both borrow `code`. Here its address is that of the sub, which is running `statement`. */
struct captured_stack_frame perl_sub_frame(const struct perl_code *code, uint64_t statement);

/* Here it is that of a statement, whose file is shown with the label. */
struct captured_stack_frame perl_file_frame(const struct perl_code *code);

/* 0 unless there is still a statement of that file at the address. */
unsigned perl_statement_line(const struct perl_layout *layout, struct remote *memory,
                             uint64_t statement, const char *file);

/* Appends the package's name and "::", if it has a name. */
void perl_add_package(const struct perl_layout *layout, struct remote *memory, uint64_t package,
                      struct buffer *out);

/* The body of the sub at that address, or 0 if there is no sub. */
static inline uint64_t perl_sub_body(const struct perl_layout *layout, struct remote *memory,
                                     uint64_t sub)
{
    return remote_u8(memory, sub + layout->value.type) == layout->value.is_sub
               ? remote_u64(memory, sub)
               : 0;
}
