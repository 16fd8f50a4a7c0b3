/* The threads and tasks of a dump, and who keeps whom waiting. */
#pragma once

#include "runtimes/waits.h"
#include "worker/compose.h"

struct waiter {
    pid_t pid, tid, inner_tid; /* the last two are 0 for a task */
    name_id cgroup;
    struct composed stack; /* without frames until it has been taken */
    bool is_complete;      /* no other take would give a better one */
    bool is_blocked;
    char state;        /* as ps shows it, if it is blocked */
    uint32_t arrivals; /* likewise */

    /* As in struct wait. */
    name_id what;
    uint64_t self, lock, owner;
    pid_t owner_tid;
    bool held_by_readers, is_timed, polls, has_fd;
    int fd;

    unsigned repeats; /* of the same wait, in the takes before this one */
    bool stood_still; /* since the take before */

    /* Set by waiters_link(). */
    struct waiter *awaited;
    bool is_awaited, in_cycle, is_deadlocked;
    bool lock_changes_hands; /* its waiters saw different holders */
};

/* All zeros is empty. */
struct waiters {
    ARRAY(struct waiter) all;
    struct map of_tid, of_inner_tid, of_self; /* indexes, plus 1 */
};

void waiters_release(struct waiters *waiters);

/* Earlier pointers to waiters become stale. */
struct waiter *waiters_add(struct waiters *waiters, struct waiter waiter);

/* These give NULL if there is none. */
struct waiter *waiters_find(const struct waiters *waiters, pid_t tid);
struct waiter *waiters_find_task(const struct waiters *waiters, pid_t pid, uint64_t self);
/* The thread that `neighbour` knows by that number. */
struct waiter *waiters_find_inner(const struct waiters *waiters, const struct waiter *neighbour,
                                  pid_t inner_tid);

/* Finds whom each waits for, and the cycles. Stacks are taken one after another, so a cycle is a
 * deadlock only once all of its members have been seen again in the same waits. */
void waiters_link(struct waiters *waiters);
