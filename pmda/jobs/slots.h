/* Whose job may run or wait. No owner but root can take all the room, and nobody can take root's.
 */
#pragma once

#include "jobs/job.h"

struct claimant {
    const char *owner;
    bool administrator;
};

/* `live` are the jobs that have not ended, oldest first. */
bool slots_may_run(const job_list *live, const struct config *config, struct claimant claimant);

/* For one that may not run now. The error is ERROR_BUSY. */
struct error *slots_check_queue(const job_list *live, const struct config *config,
                                struct claimant claimant);

/* The waiting job whose turn it is, or NULL: the oldest of the owner who runs the fewest. */
struct job *slots_next(const job_list *live, const struct config *config);
