/* The ended jobs that are on disk: listed when the agent starts, and removed when they expire. */
#pragma once

#include "jobs/job.h"
#include "loop/task.h"

/* Makes the store if it is missing, and lists it once `takeover` has ended. */
struct task *stored_jobs_start_listing(const struct agent_context *context, pid_t takeover);

/* For that task, once it is done. Leaves out the ids that `known` has. Oldest first. The caller
 * owns the jobs and the list. */
job_list stored_jobs_take(struct agent_context *context, struct task *task, const job_list *known);

/* Has the files of those that are `expired` removed. */
void stored_jobs_remove_expired(const struct agent_context *context, const job_list *jobs);
