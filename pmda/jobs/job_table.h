/* All jobs: which of them run, which wait, and when the ended ones are pruned. */
#pragma once

#include "jobs/job.h"

struct roster {
    struct site *site;
    job_list jobs;         /* oldest first; instances ascend */
    job_list live;         /* those that have not ended */
    uint64_t done, failed; /* since the start */
    uint64_t latest_id_ns;
    int latest_instance;
    uint64_t prune_at_ns;
};

/* Lists the jobs that are in the store. */
void roster_open(struct roster *roster, struct site *site);
void roster_release(struct roster *roster);

/* Starts or queues a job, taking over what `order` holds; or is busy. */
struct error *roster_add(struct roster *roster, const char *owner, struct order *order,
                         struct job **out);

/* Drops that job if it ended before it sampled. It must have no files. */
void roster_forget_unstarted(struct roster *roster, const char *id);

/* Finds a job by its id, or the newest of that name, or "latest", among those that `rights` see. */
struct error *roster_find(const struct roster *roster, const char *wanted,
                          const struct rights *rights, struct job **out);

/* NULL if there is none. */
struct job *roster_instance(const struct roster *roster, int instance);

/* `failure` is as for job_stop(). */
void roster_stop_all(struct roster *roster, const char *failure);

size_t roster_count_waiting(const struct roster *roster);
uint64_t roster_stored_bytes(const struct roster *roster);

/* Moves every job on, starts those whose turn it is, and prunes. Ended jobs may be freed. */
void roster_tend(struct roster *roster, uint64_t now_ns, struct wakeup *wakeup);
