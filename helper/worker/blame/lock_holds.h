/* Which stacks held which locks and when, from the owners and wake-ups that a lock_join has. */
#pragma once

#include "worker/blame/lock_records.h"

/* So much of the time between two moments, a stack held a lock. */
struct hold {
    uint64_t lock;
    bool is_of_wake;
    pid_t tid;
    uint64_t from_ns, to_ns;
    uint64_t latest_ns; /* the last end of this and the lock's earlier ones */
    struct cause cause;
    pid_t sampled_for; /* if it is only a sample of the holds that this thread waited for */
};

typedef ARRAY(struct hold) hold_list;

/* In order of lock and time. Uses up the join's ownerships. The caller frees the items. */
hold_list lock_holds_of(struct lock_join *join);

/* The index of the first that is not before that one. */
size_t lock_holds_find(const hold_list *holds, const struct hold *sought);

/* 0 if they are of one lock, and were found in the same way. */
int hold_compare_locks(const struct hold *a, const struct hold *b);

static inline pid_t lock_stack_tid(const struct lock_stack *stack)
{
    return stack->whole->stack.tid;
}
