/* The worker's part of kind=alloc and kind=heap. docs/memory.md describes the methods. */
#pragma once

#include "ipc/allocation.h"
#include "worker/pending_stacks.h"
#include "worker/setup.h"
#include "worker/tally.h"

struct memory_job;

/* NULL for any other kind. `processes` holds the worker's struct process, by pid. */
struct memory_job *memory_job_new(const struct worker_setup *setup, struct tally *tally,
                                  struct map *processes);

/* Each is called once the worker has handled that record of the feed. */
void memory_job_add_process(struct memory_job *job, const struct feed_process *news);
void memory_job_add_mapping(struct memory_job *job, const struct feed_mapping *news);
void memory_job_exit(struct memory_job *job, pid_t pid);
struct error *memory_job_prepare(struct memory_job *job);
void memory_job_start(struct memory_job *job);
void memory_job_progress(struct memory_job *job, uint64_t time_ns);
void memory_job_finish(struct memory_job *job, uint64_t time_ns);

/* Gives a walk the innermost frames that it is shown with. Returns false if it does not count. */
bool memory_job_edit_walk(struct memory_job *job, struct walk *walk);

/* `stack` is the kept one, or NULL. */
void memory_job_add(struct memory_job *job, const struct feed_allocation *event,
                    const struct composed *stack);
