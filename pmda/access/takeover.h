/* Giving the agent's user what root, or an earlier user, has left in its directories.
 *
 * That takes root, and a directory may be on a mount that does not answer. So a child for each does
 * it as the agent starts, and then exits. */
#pragma once

#include "access/agent_user.h"

/* The children; 0 for none. */
struct takeover {
    pid_t state, store, cache;
};

/* Waits for those that make progress, but only for a moment. */
struct takeover takeover_start(const struct config *config, const struct agent_users *users);

/* Waits for one of them, for ever if need be. */
void takeover_finish(pid_t child);
