/* kind=lock: divides each wait among the stacks that held its lock meanwhile.
 *
 * All of each thread's time is charged to its stacks, as in kind=wall. A stack holds a lock if the
 * lock named that thread as its owner, either as the stack was taken, or at any moment while the
 * thread stayed off the CPUs. A lock that names nobody was held, since the handover before, by
 * whoever woke one of its waiters. Above the budget, most wake-ups come without the waiter's stack,
 * and are known as releases by the waker's.
 *
 * Time on a CPU is only sampled, and nobody holds a lock while it changes hands. What is left of a
 * wait for these reasons is divided as waits in the same place usually are. */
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

void lock_join_release(struct lock_join *join);

/* Takes over all that `stack` has. */
void lock_join_add_stack(struct lock_join *join, uint32_t kept, const struct lock_stack *stack);
void lock_join_add_ownership(struct lock_join *join, struct ownership ownership);

/* Becomes a user of the waker. */
void lock_join_add_wake(struct lock_join *join, struct wake wake);

void lock_join_charge(struct lock_join *join, const struct feed_charge *charge);
void lock_join_discard(struct lock_join *join, uint32_t kept);

/* Outputs the waits so far. Unless it `is_last`, one that needs its wake-up is put off. */
void lock_join_flush(struct lock_join *join, uint64_t now, bool is_last);
