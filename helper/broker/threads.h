/* What the broker remembers of each thread. */
#pragma once

#include "base/map.h"
#include "broker/tracked.h"
#include "sampling/ring.h"

struct threads {
    struct map by_tid;
    size_t ring_count; /* 0 unless there are events for each thread */
};

void threads_release(struct threads *threads);

/* Valid until the thread is forgotten. Read from /proc if no record has told it. */
const char *threads_name(struct threads *threads, const struct tracked_process *process, pid_t tid);
void threads_rename(struct threads *threads, pid_t pid, pid_t tid, const char *name);

/* True for the first event that reports on a thread in a ring, and false for any other. */
bool threads_accept_event(struct threads *threads, const struct ring_record *record, size_t ring);

void threads_forget(struct threads *threads, pid_t tid);

/* Forgets the threads that had already gone at the previous call. */
void threads_sweep(struct threads *threads);
