/* What is read for kind=lock while a sampled thread stands still: the lock that it waits for, and
 * the owners of the locks that any thread has waited for of late. */
#pragma once

#include "base/cursor.h"
#include "runtimes/lock_reader.h"

enum {
    CONTENDED_LOCKS = 24
};

/* Those of one reader in one process. Any thread may use it. All zeros is empty. */
struct contended_locks {
    struct {
        _Atomic lock_id lock;
        _Atomic uint64_t awaited_ns;
    } slots[CONTENDED_LOCKS];
};

/* It takes the place of the one that was waited for longest ago. */
void contended_locks_add(struct contended_locks *locks, lock_id lock, uint64_t time_ns);

struct lock_capture {
    struct thread_locks thread;
    uint64_t time_ns;
    uint32_t count;
    struct {
        lock_id lock;
        uint64_t owner;
    } owned[CONTENDED_LOCKS];
};

void lock_capture_write(const struct lock_reader *reader, void *state,
                        struct contended_locks *locks, const struct sample *sample,
                        struct remote *memory, struct buffer *out);

/* False, with all zeros, if there is none. */
bool lock_capture_read(struct cursor bytes, struct lock_capture *out);

/* 0 if it had none. */
uint64_t lock_capture_owner(const struct lock_capture *capture, lock_id lock);
