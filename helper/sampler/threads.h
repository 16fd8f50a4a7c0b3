/* What the sampler remembers of each thread. */
#pragma once

#include "base/map.h"
#include "perf/ring.h"
#include "sampler/tracked.h"

struct threads {
    struct map by_tid;
    uint64_t retired_id; /* later events have taken over from those up to this one */
    size_t ring_count;   /* 0 unless there are events for each thread */
    size_t source_count;
    bool wants_inner_tids;
};

void threads_release(struct threads *threads);

/* Valid until the thread is forgotten. Read from /proc if no record has told it. */
const char *threads_name(struct threads *threads, const struct tracked_process *process, pid_t tid);
void threads_rename(struct threads *threads, pid_t pid, pid_t tid, const char *name);

/* In the thread's own PID namespace; 0 if it has gone. */
pid_t threads_inner_tid(struct threads *threads, const struct tracked_process *process, pid_t tid);

/* True for the first event that reports on a thread in a stream, and false for any other. A stream
 * is one source in one ring: source * ring_count + ring. */
bool threads_accept_event(struct threads *threads, const struct ring_record *record, size_t stream);

void threads_forget(struct threads *threads, pid_t tid);

/* Forgets the threads that had already gone at the previous call. */
void threads_sweep(struct threads *threads);
