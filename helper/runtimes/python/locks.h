/* Which of Python's locks a blocked thread waits for. In a struct wait, a thread is known by its
 * pthread_t. */
#pragma once

#include "runtimes/python/threads.h"

/* Set the first three, and leave the rest zero. */
struct python_locks {
    const struct python_build *build;
    const struct python_index *index;
    struct remote *memory;
    bool knows_holders;
    struct map holders;     /* by lock */
    struct map global_keys; /* the string that a lock has for a name, or 1 */
};

/* Drops what it has worked out. */
void python_locks_forget(struct python_locks *locks);

/* `state` is that of the walk's thread. */
void python_locks_explain(struct python_locks *locks, const struct walk *walk, uint64_t state,
                          struct wait *out);

/* As find_owner() of struct runtime_waits. */
uint64_t python_locks_holder(struct python_locks *locks, uint64_t lock);
