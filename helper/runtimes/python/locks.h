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

/* The next three keep nothing in `locks`. `frame` is a thread's innermost. */

/* The Lock or RLock that a thread in futex(2) waits for, or 0. `code` saves reads, and may be NULL.
 */
uint64_t python_locks_awaited(const struct python_locks *locks, const struct sample *sample,
                              struct mappings *code, bool *is_recursive);

/* Whether that is only the threading module's way to wait for a notification or a thread's end. */
bool python_locks_awaits_thread(const struct python_locks *locks, uint64_t frame);

/* The lock that Condition.wait() has let go of meanwhile, or 0. */
uint64_t python_locks_released(const struct python_locks *locks, uint64_t frame);

/* As find_owner() of struct runtime_waits. */
uint64_t python_locks_holder(struct python_locks *locks, uint64_t lock);
