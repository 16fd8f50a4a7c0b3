/* The CPU time that each thread has used and that no burst stands for yet. A thread allocates only
 * while it runs, so a burst's calls are scaled by that, and not by the time that has passed. */
#pragma once

#include "sampler/sampler.h"

/* All zeros is empty. */
struct thread_times {
    struct map covered; /* by tid: 1 + its CPU time when that was last taken */
};

/* Takes the time so far of all the job's threads. Returns its sum. */
uint64_t thread_times_take_all(struct thread_times *times, const struct sampler *sampler);

/* Returns what the thread has used since it was last taken, or began; 0 if it has gone. */
uint64_t thread_times_take(struct thread_times *times, pid_t pid, pid_t tid);

static inline void thread_times_forget(struct thread_times *times, pid_t tid)
{
    map_remove(&times->covered, tid);
}
