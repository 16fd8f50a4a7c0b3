/* One job, from its acceptance until it is pruned. While it runs, a collector's messages go to the
 * event logs and to a publisher; it is done or failed only when that has stored what there is. */
#pragma once

#include "collector/arguments.h"
#include "site.h"

/* An accepted request. */
struct order {
    struct request *request;
    struct collector_arguments arguments; /* `restricted`, `owner` and `expected` */
    bool administrator;                   /* asked for it */
};

void order_release(struct order *order);
DEFINE_AUTO_VALUE(order_release, struct order)

struct job {
    struct summary summary;
    int instance;
    bool dry_run;
    bool expired;       /* and about to be pruned */
    struct buffer plan; /* its `data` is NULL or a string */
    struct run *run;    /* NULL once it is done or failed */
};

/* A queued job. Takes over what `order` holds. */
struct job *job_new(const char id[JOB_ID_BYTES], const char *owner, struct order *order);

/* An ended job. Takes over what `summary` holds. */
struct job *job_from_summary(struct summary *summary);

/* Kills its collector, if it has one. */
void job_free(struct job *job);

bool job_is_waiting(const struct job *job);
bool job_is_administrators(const struct job *job);

void job_start(struct job *job, struct site *site);

/* Ends it early, keeping what it has. Given a `failure`, it ends as failed for that reason. */
void job_stop(struct job *job, struct site *site, const char *failure);

/* Does what can be done without waiting. Returns true when that has ended the job. */
bool job_tend(struct job *job, struct site *site, uint64_t now_ns, struct wakeup *wakeup);

/* As a percentage. */
unsigned job_progress(const struct job *job);

/* NULL if it has no graph. The caller frees it. */
char *job_url(const struct job *job, const struct site *site);
