/* Scope-bound ownership: `AUTO(profile_free) struct profile *p = ...` releases p on every exit. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define AUTO(release) __attribute__((cleanup(release##_at_scope_end)))

/* Lets AUTO use `release` on a pointer variable. NULL is skipped. */
#define DEFINE_AUTO(release, pointer_type)                                                         \
    static inline void release##_at_scope_end(__typeof__(pointer_type) *owner)                     \
    {                                                                                              \
        if (*owner)                                                                                \
            release(*owner);                                                                       \
    }

/* Lets AUTO use `release` on a struct held by value. */
#define DEFINE_AUTO_VALUE(release, type)                                                           \
    static inline void release##_at_scope_end(__typeof__(type) *owner)                             \
    {                                                                                              \
        release(owner);                                                                            \
    }

/* Marks a change of owner: yields *owner and leaves NULL behind. */
#define take(owner)                                                                                \
    ({                                                                                             \
        __typeof__(*(owner)) taken_ = *(owner);                                                    \
        *(owner) = NULL;                                                                           \
        taken_;                                                                                    \
    })

static inline int take_fd(int *owner)
{
    int fd = *owner;
    *owner = -1;
    return fd;
}

static inline void free_at_scope_end(void *owner)
{
    free(*(void **)owner);
}

static inline void close_at_scope_end(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

DEFINE_AUTO(fclose, FILE *)
DEFINE_AUTO(closedir, DIR *)
