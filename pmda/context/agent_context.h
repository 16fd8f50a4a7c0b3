/* What all jobs share. */
#pragma once

#include "config/config.h"
#include "events/event_log.h"
#include "events/logger_process.h"
#include "loop/log.h"

struct agent_context {
    struct config *config;
    int shared_budget;        /* of the budget that all collectors share */
    struct store failed_jobs; /* for the metadata of those that the store could not take */
    struct spool *spool;      /* NULL unless the store is a bucket */
    struct logger_process logger;
    struct event_log samples, jobs, blocks;
    struct event_log pending; /* holds the value of graph.pending during a fetch */
};

/* The configuration is borrowed. It touches no file, and needs no monitor yet. */
struct error *agent_context_open(struct agent_context *context, struct config *config,
                                 unsigned domain);

/* Adds the event records that the last agent left. */
void agent_context_take_over(struct agent_context *context, const struct buffer *saved);

/* Adds the event records for the next agent to `saved`. */
void agent_context_release(struct agent_context *context, struct buffer *saved);
