/* Jobs with from=: the last seconds of another job, stored as a profile of their own. They sample
 * nothing, and give readers no stacks, which those have had already. */
#pragma once

#include "pcp/agent.h"
#include "jobs/publisher_process.h"

/* Finds the job that the order's from= names, and takes its last seconds as they are now. */
struct error *snapshot_take(const struct agent *agent, const struct caller *caller,
                            struct order *order);

/* Gives a publisher all of it, and fills in the summary's target and times. */
void snapshot_publish(const struct order *order, struct summary *job,
                      struct publishing *publishing);
