/* Which ended jobs are to go, to keep the store within its limits. */
#pragma once

#include "jobs/job.h"

/* Sets `expired` on each job that is too old; and then, while there is too much, on the oldest job
 * of the owner who has the most. Returns how long it is until another will be too old, or NEVER. */
uint64_t retention_mark(const job_list *jobs, const struct config *config, uint64_t wall_ns);
