/* A connection to the agent, through pmcd. A program has one at a time. */
#pragma once

#include "history/catalog.h"
#include "pcp/pcp_options.h"

#include "base/buffer.h"

struct agent;

/* Connects to the source's host, presents its token, and puts its zone to use. */
struct error *agent_connect(const struct pcp_options *source, struct agent **out);
/* For when pmcd or the agent has been restarted. Presents the token again. */
struct error *agent_reconnect(struct agent *agent);
void agent_free(struct agent *agent);
DEFINE_AUTO(agent_free, struct agent *)

/* Stores a string. A refusal comes back in the agent's own words. */
struct error *agent_store(struct agent *agent, enum metric_id metric, const char *text);

/* Appends the value of a string metric that has no instances. */
struct error *agent_fetch(struct agent *agent, enum metric_id metric, struct buffer *text);

/* Fills an empty catalog with the jobs that the caller may see, oldest first. */
struct error *agent_list(struct agent *agent, struct catalog *catalog);

/* Finds the job that `word` means. It is kept in `catalog`, in place of all that was there. */
struct error *agent_find(struct agent *agent, const char *word, struct catalog *catalog,
                         struct listed_job **job);

/* Appends the .pb.gz file that is stored for a job. */
struct error *agent_read_pprof(struct agent *agent, const char *id, struct buffer *bytes);

/* Visits the event records that this connection has not had yet. */
struct error *agent_read_events(struct agent *agent, struct event_visitor visitor);

/* The time on the agent's host. */
struct error *agent_time(struct agent *agent, uint64_t *now_ns);
