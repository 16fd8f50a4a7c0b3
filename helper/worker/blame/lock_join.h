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

#include "worker/blame/lock_records.h"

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
