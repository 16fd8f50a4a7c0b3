/* The functions that a profile spends most in. */
#pragma once

#include "model/profile.h"

struct top_function {
    name_id name;
    double self;  /* the weight of the stacks that end in it */
    double total; /* of those that hold it, each once however deep it recurses */
};

/* Every function that has weight, with its inlined frames, by self and then by total, heaviest
 * first. The caller frees it. */
struct top_function *top_functions(const struct profile *profile, size_t *count);

/* A table of the first `limit` of them, safe for a terminal. Nothing for an empty profile. */
void top_write(const struct profile *profile, size_t limit, FILE *file);
