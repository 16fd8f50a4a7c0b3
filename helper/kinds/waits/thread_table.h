/* The threads whose time is estimated, as found by listing /proc now and then.
 *
 * A listing does not say when a thread started or ended, and misses those that did both since the
 * last. But the number of a process's threads costs almost nothing to read, so it is read often.
 * That gives the time of all of them together. What the listed threads do not explain of it is
 * given to those that started or ended, and any rest is shown without a stack. */
#pragma once

#include "kinds/waits/watched.h"

/* Set `waits`, and leave the rest zero. */
struct thread_table {
    struct waits *waits;
    struct map threads;   /* struct watched, by tid */
    struct map processes; /* by pid */
    uint64_t listed_ns;
    bool lost_process; /* a count found one gone, so a listing is due */
};

/* Brings the table up to date with the tracker's processes. Threads that have ended are charged and
 * freed. After the `last` time the table is empty, and all time up to `now` has been charged. */
void thread_table_list(struct thread_table *table, uint64_t now, bool last);

/* Counts each process's threads. */
void thread_table_count(struct thread_table *table, uint64_t now);

/* NULL unless it is in the table and has not been found gone. */
struct watched *thread_table_find(const struct thread_table *table, pid_t tid);

/* For a time without events: has the worker told again of the processes that have run and changed.
 */
void thread_table_review(struct thread_table *table);
