/* The GIL, threading.Lock and threading.RLock, for kind=lock. */
#pragma once

#include "runtimes/lock_reader.h"
#include "runtimes/python/locks.h"

enum {
    PYTHON_LOCK_NOTES = 1024
};

/* Set the first two, and leave the rest zero. */
struct python_lock_reader {
    const struct python_locks *main; /* with the main thread's memory */
    struct interpreter *interpreter;
    _Atomic uint64_t gil; /* where it keeps its last holder, once it has been waited for */
    /* Hashes, by themselves: of places in code that are within no `with`, of locks that one has
     * held, and of locks that have been waited for without one. */
    _Atomic uint64_t plain_places[PYTHON_LOCK_NOTES], held_by_with[PYTHON_LOCK_NOTES],
        acquired[PYTHON_LOCK_NOTES];
};

/* As in struct lock_reader. */
void python_lock_read_thread(struct python_lock_reader *reader, const struct sample *sample,
                             struct remote *memory, struct thread_locks *out);
uint64_t python_lock_read_owner(const struct python_lock_reader *reader, struct remote *memory,
                                lock_id lock);
void python_lock_add_name(const struct python_lock_reader *reader, lock_id lock, uint64_t globals,
                          struct buffer *out);
