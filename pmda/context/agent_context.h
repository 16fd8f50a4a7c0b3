/* What all jobs share. */
#pragma once

#include "config/config.h"
#include "events/event_log.h"

struct site {
    struct config *config;
    char *collector, *publisher; /* the programs */
    int ledger;                  /* of the budget that all collectors share */
    struct spool *spool;         /* NULL unless the store is a bucket */
    struct event_log samples, jobs, blocks;
    struct event_log pending; /* holds the value of graph.pending during a fetch */
};

/* Writes a line to the agent's log. Users' text in it is made printable. */
__attribute__((format(printf, 2, 3))) void site_log(int priority, const char *format, ...);

/* Logs the error, if there is one, and frees it. `subject` goes before it, and may be NULL. */
void site_warn(const char *subject, struct error *err);

/* Takes the configuration over. Makes the directories that it names; a store that cannot be made is
 * only logged, since each job will say so. */
struct error *site_open(struct site *site, struct config *config, unsigned domain);
void site_release(struct site *site);
