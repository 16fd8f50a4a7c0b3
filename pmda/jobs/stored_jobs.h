/* The ended jobs that are on disk: listed when the agent starts, and removed when they expire. */
#pragma once

#include "jobs/job.h"

/* Oldest first. The caller owns the jobs and the list. */
job_list stored_jobs_load(struct agent_context *context);

/* Has the files of those that are `expired` removed. */
void stored_jobs_remove_expired(const struct agent_context *context, const job_list *jobs);
