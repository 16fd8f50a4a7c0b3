/* The configuration's continuous requests. Each has a job at all times: when one ends, or finds no
 * target, the next starts after a pause. */
#pragma once

#include "jobs/job_table.h"

struct continuous_request {
    const char *text;
    char *name;
    struct block_ring ring; /* the last minutes, of whichever of its jobs */
    char job[JOB_ID_BYTES]; /* its latest; "" before the first */
    bool running;
    uint64_t begun_ns, pause_ns, retry_ns;
};

struct continuous {
    ARRAY(struct continuous_request) all; /* never move once open */
    bool closed;                          /* the agent is about to exit */
};

void continuous_open(struct continuous *continuous, const struct config *config);

/* Takes up the blocks that the agent before this one left. */
void continuous_take_over(struct continuous *continuous, struct agent_context *context,
                          const struct buffer *saved);

/* Leaves the rings for the next agent. Their jobs must have been freed. */
void continuous_release(struct continuous *continuous, struct buffer *saved);

/* Starts the jobs that are due, if `enabled`. */
void continuous_tend(struct continuous *continuous, struct job_table *table, bool enabled,
                     uint64_t now_ns, struct wakeup *wakeup);

/* By its name, or the id of its latest job. NULL if there is none. */
const struct continuous_request *continuous_find(const struct continuous *continuous,
                                                 const char *word);

/* Refuses the name of a continuous request, which would come to mean another job. Accepts NULL. */
struct error *continuous_check_name(const struct continuous *continuous, const char *name);

/* NULL between jobs. */
struct job *continuous_request_job(const struct continuous_request *entry,
                                   const struct job_table *table);
