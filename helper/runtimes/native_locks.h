/* The C library's locks, read as if they were a runtime's. Every process of kind=lock has it. */
#pragma once

#include "runtimes/lock_reader.h"
#include "runtimes/runtime.h"

extern const struct runtime native_locks_runtime;

/* The arguments of a wait in futex(2). */
struct futex_wait {
    uint64_t address;
    uint32_t value;
    bool is_private, inherits_priority;
    bool is_plain; /* FUTEX_WAIT with no time limit */
};

/* Whether the sampled thread is in one. A sample from an event on x86-64 does not tell the call's
 * number, so another call with such arguments passes too. */
bool futex_wait_of(const struct sample *sample, struct remote *memory, struct futex_wait *out);

/* What the futex belongs to, for a thread that is known to be locking a mutex, or an rwlock. */
lock_id native_mutex_of(struct futex_wait wait);
lock_id native_rwlock_of(struct futex_wait wait);

/* Whether only a mutex is likely to be waited for with those arguments. */
bool native_wait_is_for_mutex(struct futex_wait wait);
