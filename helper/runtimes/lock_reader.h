/* What kind=lock reads of a process: the lock that a thread waits for, and who owns a lock. */
#pragma once

#include "base/buffer.h"
#include "ipc/feed.h"
#include "runtimes/remote.h"

enum lock_type {
    LOCK_OWNERLESS = 1, /* it does not record who holds it */
    LOCK_MUTEX,
    LOCK_SHARED_MUTEX,  /* among processes */
    LOCK_MUTEX_OF_WORD, /* whose futex holds the owner's tid */
    LOCK_RWLOCK,
    LOCK_GIL,
    LOCK_PYTHON,
    LOCK_PYTHON_RECURSIVE,
    LOCK_JAVA_MONITOR,
    LOCK_JAVA_SYNCHRONIZER,
    LOCK_POSTGRES, /* its address is the number of a wait event */
};

/* A type and an address; 0 is no lock. */
typedef uint64_t lock_id;

enum {
    LOCK_ADDRESS_BITS = 56,
    LOCK_MAX_ALIASES = 12,
};

static inline uint64_t lock_address(lock_id lock)
{
    return lock & ((1ULL << LOCK_ADDRESS_BITS) - 1);
}

static inline lock_id lock_id_of(enum lock_type type, uint64_t address)
{
    return (uint64_t)type << LOCK_ADDRESS_BITS | lock_address(address);
}

static inline enum lock_type lock_type_of(lock_id lock)
{
    return lock >> LOCK_ADDRESS_BITS;
}

/* An alias is a value by which a lock may name a thread as its owner: an address, or one of these.
 */
#define LOCK_ALIAS_OF_TID(tid) (1ULL << 63 | (uint32_t)(tid)) /* in its own PID namespace */
#define LOCK_ALIAS_OF_NUMBER(number) (1ULL << 62 | (number))

struct thread_locks {
    lock_id awaited;
    uint64_t detail;       /* for add_name() */
    bool may_be_unowned;   /* the lock's holder may be one that it does not name */
    bool may_hide_holders; /* likewise, though none such has been met */
    uint32_t alias_count;
    uint64_t aliases[LOCK_MAX_ALIASES];
    uint64_t stack_start, stack_end; /* any address between these is an alias too */
};

static inline void thread_locks_add_alias(struct thread_locks *thread, uint64_t alias)
{
    if (alias && thread->alias_count < LOCK_MAX_ALIASES)
        thread->aliases[thread->alias_count++] = alias;
}

/* The first two run under the rules of a runtime's capture(). */
struct lock_reader {
    /* The thread stands still. `out` is all zeros. */
    void (*read_thread)(void *state, const struct sample *sample, struct remote *memory,
                        struct thread_locks *out);

    /* An alias of its owner, or 0. The lock may have been freed. Optional. */
    uint64_t (*read_owner)(void *state, struct remote *memory, lock_id lock);

    /* Optional: appends nothing if the lock has only its address for a name. */
    void (*add_name)(void *state, lock_id lock, uint64_t detail, struct buffer *out);

    /* Optional, as the reader is first used and for each later sample: reads what the first two
     * need. They may be running meanwhile. */
    void (*prepare)(void *state);

    /* All who wait for a lock wait on one futex, rather than each on its own. */
    bool shares_futex;
};
