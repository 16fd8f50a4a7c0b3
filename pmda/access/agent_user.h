/* Who the agent and its monitor run as. */
#pragma once

#include "config/config.h"
#include "os/identity.h"

struct agent_users {
    struct identity own, confined;
    gid_t proc_group; /* see proc_visibility_ensure() */
    bool changes;     /* the agent was started with the privilege to become `own` */
    bool is_limited;  /* the monitor runs as `own` too, with only these capabilities */
    uint64_t capabilities;
};

/* Refuses an unknown user or capability. */
struct error *agent_user_check(const struct config *config);

struct error *agent_users_find(const struct config *config, struct agent_users *out);

/* Gives up all privilege, for good. */
struct error *agent_user_become(const struct agent_users *users);
