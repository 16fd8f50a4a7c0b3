/* What all jobs share. */
#pragma once

#include "config/config.h"
#include "events/event_log.h"
#include "events/logger_process.h"
#include "loop/log.h"

struct agent_context {
    struct config *config;
    char *collector, *publisher; /* the programs */
    int shared_budget;           /* of the budget that all collectors share */
    int lock;                    /* see saved_events_lock() */
    struct store failed_jobs;    /* for the metadata of those that the store could not take */
    struct spool *spool;         /* NULL unless the store is a bucket */
    struct logger_process logger;
    struct event_log samples, jobs, blocks;
    struct event_log pending; /* holds the value of graph.pending during a fetch */
};

/* Takes the configuration over. Makes the directories that it names; a store that cannot be made is
 * only logged, since each job will say so. The event logs start with what the last agent left. */
struct error *agent_context_open(struct agent_context *context, struct config *config,
                                 unsigned domain);

/* Leaves the event records for the next agent. */
void agent_context_release(struct agent_context *context);
