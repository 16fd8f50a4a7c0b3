/* Starting the monitor, while the agent still has the privilege to pass on. */
#pragma once

#include "access/agent_user.h"

/* Connects to it too. `credentials` is the path of S3's, or NULL. */
struct error *monitor_process_start(const struct config *config, const struct agent_users *users,
                                    const char *credentials);
