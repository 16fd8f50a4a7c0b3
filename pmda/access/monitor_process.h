/* Starting the monitor, while the agent still has the privilege to pass on. */
#pragma once

#include "access/agent_user.h"

/* Connects to it too. `configured` has a path, or NULL, for each CONFIGURED_* file. */
struct error *monitor_process_start(const struct config *config, const struct agent_users *users,
                                    const char *const *configured);
