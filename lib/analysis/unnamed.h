/* How much of a profile says nothing for want of symbols. A stack counts if the function that it is
 * listed under has no name, or if that is the system's and its caller has none. Unnamed frames
 * nearer the root, as most stacks have, do little harm. */
#pragma once

#include "model/profile.h"

enum {
    UNNAMED_MAX_FILES = 3
};

struct unnamed_file {
    char name[100];
    struct module_file module; /* the recording's, if it has that */
    double share;
};

struct unnamed {
    double share; /* of the whole weight */
    size_t file_count;
    struct unnamed_file files[UNNAMED_MAX_FILES]; /* the heaviest, with at least 1% each */
};

struct unnamed unnamed_in(const struct profile *profile);
