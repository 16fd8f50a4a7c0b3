/* The names of Ruby's ids, which are all that a method written in C has for a name. */
#pragma once

#include "runtimes/ruby/objects.h"
#include "runtimes/runtime.h"

/* Ruby keeps them in an array of buckets. A bucket's layout is private, so it is measured. */
struct ruby_symbols {
    const struct ruby_layout *layout;
    uint64_t variable;          /* that points to the array; 0 if they cannot be read */
    uint64_t entries, in_entry; /* offsets: of the pointer in a bucket, and of the name */
};

void ruby_symbols_find(const struct runtime_target *target, const struct ruby_layout *layout,
                       struct ruby_symbols *symbols);

bool ruby_symbols_read(const struct ruby_symbols *symbols, struct remote *memory, uint64_t id,
                       struct ruby_text *out);
