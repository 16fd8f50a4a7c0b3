/* All jobs: which of them run, which wait, and when the ended ones are pruned. */
#pragma once

#include "jobs/job.h"
#include "loop/task.h"

struct job_table {
    struct agent_context *context;
    job_list jobs;         /* instances ascend */
    job_list live;         /* those that have not ended */
    uint64_t done, failed; /* since the start */
    uint64_t latest_id_ns;
    int first_instance, latest_instance; /* of those that were added at the end */
    uint64_t prune_at_ns;
    struct task *listing; /* of the store, until it is done */
};

/* Lists the jobs that are in the store: now if it answers, and otherwise when it does. */
void job_table_open(struct job_table *table, struct agent_context *context, pid_t takeover);
void job_table_release(struct job_table *table);

/* Starts or queues a job, taking over what `spec` holds; or is busy. */
struct error *job_table_add(struct job_table *table, const char *owner, struct job_spec *spec,
                            struct job **out);

/* Drops that job if it ended before it sampled. It must have no files. */
void job_table_forget_unstarted(struct job_table *table, const char *id);

/* Finds a job by its id, or the newest of that name, or "latest", among those that `rights` see. */
struct error *job_table_find(const struct job_table *table, const char *wanted,
                             const struct rights *rights, struct job **out);

/* NULL if there is none. */
struct job *job_table_instance(const struct job_table *table, int instance);

/* `failure` is as for job_stop(). */
void job_table_stop_all(struct job_table *table, const char *failure);

size_t job_table_count_waiting(const struct job_table *table);
uint64_t job_table_stored_bytes(const struct job_table *table);

/* Moves every job on, starts those whose turn it is, and prunes. Ended jobs may be freed. */
void job_table_tend(struct job_table *table, uint64_t now_ns, struct wakeup *wakeup);
