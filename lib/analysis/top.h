/* The functions that a profile spends most in. */
#pragma once

#include "model/profile.h"

struct top_function {
    name_id name;
    double self;  /* the weight of the stacks that are its own */
    double total; /* of those that hold it, each once however deep it recurses */
};

/* Every function that has weight, with its inlined frames, by self and then by total, heaviest
 * first. A stack is the own of the function that owners.h says. The caller frees it. */
struct top_function *top_functions(const struct profile *profile, size_t *count);

/* Appends a table of the first `limit` of them, safe for a terminal, or nothing for an empty
 * profile. Unless that is SIZE_MAX, it leaves out the callers and callees that say nothing.
 * Of waits it then also leaves out those for work, says so, and lists tasks apart from threads. */
void top_add_table(const struct profile *profile, size_t limit, struct buffer *out);

void top_write(const struct profile *profile, size_t limit, FILE *file);
