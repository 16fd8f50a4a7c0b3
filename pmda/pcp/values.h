/* The values of the agent's metrics. */
#pragma once

#include "pcp/agent.h"

/* Whether the caller may fetch the metric at all. */
bool values_allowed(const struct caller *caller, enum metric_id id);

/* Returns a PMDA_FETCH_* or a PCP error. `job` is the instance, for the metrics that have one. */
int values_fetch(struct agent *agent, struct caller *caller, enum metric_id id,
                 const struct job *job, pmAtomValue *atom);
