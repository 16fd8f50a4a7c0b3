/* The functions in which a thread waits for a lock, and not for work. */
#pragma once

#include "process/walk.h"
#include "worker/naming.h"

enum lock_place {
    LOCK_AT_MUTEX,
    LOCK_AT_RWLOCK,
    LOCK_AT_FUTEX,
    LOCK_BEFORE_FUTEX, /* by one word */
    LOCK_ELSEWHERE,    /* so only its sort can be named */
};

struct lock_function {
    const char *name; /* or a part of it */
    const char *sort;
    enum lock_place place;
    bool waits_throughout; /* and not only while it is in futex(2) */
};

/* All zeros is empty. */
struct lock_functions {
    struct map of_frame;
    frame_list scratch;
};

/* The innermost such function among the walk's last frames, or NULL. */
const struct lock_function *lock_functions_find(struct lock_functions *known, struct naming *naming,
                                                const struct walk *walk);
