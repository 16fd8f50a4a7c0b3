/* The executable mappings of a process, from /proc/PID/maps or a ring's record. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapped_range {
    uint64_t start, end, offset;
    dev_t device;
    uint64_t inode; /* 0 if anonymous */
    char *path;
};

/* Takes off what the kernel adds to a path: " (deleted)", and its names for anonymous memory. */
void maps_tidy_path(struct mapped_range *range);

/* Whether memory with this tidied path is of a kind that programs move their own code to. */
bool maps_may_be_copy(const char *path);

/* A process's /proc/PID/maps. */
struct maps_file {
    int fd; /* closed by the call that is given it; -1 with errno set if it did not open */
    const char *root; /* the path of the process's root directory, or NULL */
};

/* Calls `visit` for each one, with its path tidied and as the process itself would see it. */
struct error *maps_each(struct maps_file file,
                        void (*visit)(void *context, struct mapped_range *range), void *context);

/* Likewise. A file whose code has all been moved has only its data mapped, so after memory that may
 * be such a copy come the files beside it, each as an empty range. */
struct error *maps_each_with_originals(struct maps_file file,
                                       void (*visit)(void *context, struct mapped_range *range),
                                       void *context);
