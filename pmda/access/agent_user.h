/* Running as a user other than root, with only the capabilities that the configuration lists. */
#pragma once

#include "config/config.h"

/* Refuses an unknown user or capability. */
struct error *agent_user_check(const struct config *config);

/* Does nothing unless a user is configured. Hands the agent's own directories over to it. */
struct error *agent_user_carry_out(const struct config *config);

/* Whether this process can profile those of other users. */
bool agent_user_is_privileged(void);
