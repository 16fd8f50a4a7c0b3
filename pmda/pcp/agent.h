/* The state of the agent. */
#pragma once

#include "access/takeover.h"
#include "base/map.h"
#include "events/saved_state.h"
#include "jobs/continuous.h"
#include "pcp/audit.h"
#include "pcp/caller.h"
#include "pcp/graph_reader.h"

struct agent {
    struct agent_context shared;
    struct job_table job_table;
    struct continuous continuous;
    struct audit audit;
    struct map callers;  /* by pmcd's context number */
    struct map receipts; /* by uid: pmstore makes a new connection each time */
    struct graph_reader graphs;
    struct task *taking;    /* the saved state, until it has been read */
    struct task *switching; /* writes `enabled` down */
    struct task *reaping;   /* the child that makes the debuginfod cache */
    struct task *listing_pods;
    bool enabled, was_switched, switch_is_unsaved;
    uint64_t refused; /* stores, since the start */
};

/* The configuration is borrowed. Release the agent after a failure too. */
struct error *agent_open(struct agent *agent, struct config *config, unsigned domain);

/* Takes up what the last agent left, once there is a monitor. What does not answer is waited for
 * in the loop. */
void agent_resume(struct agent *agent, struct takeover takeover);
void agent_release(struct agent *agent);

/* Finds or makes the caller, whose attributes may not all have come yet. */
struct caller *agent_connection(struct agent *agent, int context);

/* The same for a request: its rights are known. */
struct caller *agent_caller(struct agent *agent, int context);

/* pmcd gives the number to the next connection at once. */
void agent_disconnect(struct agent *agent, int context);

/* The receipt of the caller's uid; NULL for an anonymous one. */
struct receipt *agent_user_receipt(struct agent *agent, const struct caller *caller);

/* Takes effect even if the error says that it will not outlast a restart. */
struct error *agent_set_enabled(struct agent *agent, bool enabled);

/* Does all that is due, and says what to wait for. */
void agent_tend(struct agent *agent, struct wakeup *wakeup);
