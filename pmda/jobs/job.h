/* One job, from its acceptance until it is pruned. While it runs, a collector's messages go to the
 * event logs and to a publisher; it is done or failed only when that has stored what there is. */
#pragma once

#include "context/agent_context.h"
#include "jobs/job_spec.h"

struct job {
    struct summary summary;
    int instance;
    bool dry_run;
    bool unstored;         /* has a record among the context's `failed_jobs` */
    bool is_older;         /* than jobs with lower instances, as the store was listed late */
    bool expired;          /* and about to be pruned */
    struct buffer plan;    /* its `data` is NULL or a string */
    struct run *run;       /* NULL once it is done or failed */
    struct upload *upload; /* NULL unless its files are for a bucket */
};

typedef ARRAY(struct job *) job_list;

/* A queued job. Takes over what `spec` holds. */
struct job *job_new(const char id[JOB_ID_BYTES], const char *owner, struct job_spec *spec);

/* An ended job. Takes over what `summary` holds. */
struct job *job_from_summary(struct summary *summary);

/* Kills its collector, if it has one. */
void job_free(struct job *job);

bool job_is_waiting(const struct job *job);
bool job_is_administrators(const struct job *job);
bool job_is_continuous(const struct job *job);

/* For a job that has to wait: starts its publisher, which records its end should the agent die. */
void job_prepare(struct job *job, const struct agent_context *context);

void job_start(struct job *job, struct agent_context *context);

/* Ends it early, keeping what it has. Given a `failure`, it ends as failed for that reason. */
void job_stop(struct job *job, struct agent_context *context, const char *failure);

/* For an agent that exits before the job has ended: makes its last event records. Its publisher
 * goes on alone. */
void job_abandon(struct job *job, struct agent_context *context);

/* Does what can be done without waiting. Returns true when that has ended the job. */
bool job_tend(struct job *job, struct agent_context *context, uint64_t now_ns,
              struct wakeup *wakeup);

/* What its budget now divides its rate by. */
unsigned job_slowdown(const struct job *job);

/* Adds a record of the block that it is still filling, if it gives its stacks in blocks. */
void job_add_pending_record(const struct job *job, struct event_log *log);

/* Adds its last minutes, up to now. Returns false if it is not sampling. */
bool job_add_recent(const struct job *job, struct block_ring *blocks);

/* As a percentage. */
unsigned job_progress(const struct job *job);

/* NULL if its graph is not in the store. Never presigned. The caller frees it. */
char *job_url(const struct job *job, const struct agent_context *context);
