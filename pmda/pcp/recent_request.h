/* Jobs with from=: the last seconds of another job, stored as a profile of their own. They sample
 * nothing, and give readers no stacks, which those have had already. */
#pragma once

#include "pcp/agent.h"

/* Finds the job that the order's from= names, and takes its last seconds as they are now. */
struct error *recent_request_take(const struct agent *agent, const struct caller *caller,
                                  struct job_spec *spec);
