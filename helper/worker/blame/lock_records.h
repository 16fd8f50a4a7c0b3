/* What kind=lock has seen, and has yet to join. */
#pragma once

#include "runtimes/lock_reader.h"
#include "worker/blame/wait_causes.h"
#include "worker/blame/wake.h"

/* Locks and aliases are numbers here that tell processes apart too. */
struct lock_stack {
    struct shared_stack *whole;
    struct shared_stack *waiter; /* it ends with the lock's frame; NULL if it does not wait */
    uint64_t time_ns;
    uint64_t awaited;
    bool may_be_unowned;
    bool waits_alone; /* `awaited` stands for this thread's waits, and not for one lock */
    bool is_unread;   /* it may be a waiter's, for all that is known */
    ARRAY(uint64_t) aliases, held;
    uint64_t stack_start, stack_end;
    bool is_discarded, is_in_use;
    bool may_hide_holders; /* as in struct thread_locks */
    bool was_woken;
    uint64_t asleep_ns; /* its wait is known to have lasted until then */
};

/* A lock's owner at one moment. */
struct ownership {
    uint64_t lock, alias;
    pid_t pid;
    uint64_t address; /* the alias as it was read, which may lie in a thread's stack */
    uint64_t time_ns;
};

struct lock_span {
    struct lock_stack *stack;
    struct feed_charge charge;
};

/* Set `causes`, and leave the rest zero. */
struct lock_join {
    struct causes *causes;
    bool sees_wakes; /* the caller keeps it up to date */
    ARRAY(struct lock_stack *) stacks;
    struct map by_kept;
    ARRAY(struct lock_span) spans;
    ARRAY(struct ownership) ownerships;
    ARRAY(struct wake) wakes;
    struct map released_ns;   /* by lock */
    struct map lock_of_waker; /* by a stack's hash: the lock that it last released */
    struct map hiding; /* the locks that have turned out to have holders that they do not name */
    uint64_t unread_ns;
};
