/* Stores into the agent's metrics. */
#pragma once

#include "pcp/agent.h"

/* `value` is as text, or NULL if it came with the wrong type. Logs the request, leaves a receipt,
 * and returns 0 or a PCP error. */
int control_store(struct agent *agent, struct caller *caller, enum metric_id id, const char *value);
