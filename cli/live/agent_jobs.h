/* Jobs that the agent runs: starting one, waiting for it, and getting its profile. */
#pragma once

#include "live/agent.h"

#include "analysis/filter.h"
#include "request/request.h"

/* Appends the new job's id. Keys that the request leaves out get the agent's defaults. */
struct error *remote_start(struct agent *agent, const struct request *request, struct buffer *id);

/* Waits until the job is over, with a progress bar, and finds it as agent_find() does. A signal
 * that arrives on `signals`, unless that is -1, stops the job early. */
struct error *remote_wait(struct agent *agent, const char *id, int signals, struct catalog *catalog,
                          struct listed_job **job);

struct watcher {
    /* Called with each answer of the agent, which is asked again after `pause_ms`. */
    void (*see)(void *context, const struct listed_job *job, double planned_seconds, int pause_ms);
    void *context;
    int longest_pause_ms; /* far from the job's start and end */
    bool waits_for_upload, waits_for_restart;
};

/* Likewise, but tells the watcher and prints nothing. */
struct error *remote_watch(struct agent *agent, const char *id, int signals, struct watcher watcher,
                           struct catalog *catalog, struct listed_job **job);

/* Reads the bytes of a .pb.gz file. */
struct error *remote_decode(const struct buffer *bytes, struct profile **profile);

/* Asks it to end early. That it is over already is no error. */
struct error *remote_stop(struct agent *agent, const char *id);

/* From the store, or else from the event records: so also of a job that is still running. Of
 * `filter`, only the range is applied. */
struct error *remote_profile(struct agent *agent, const struct listed_job *job,
                             const struct filter *filter, struct profile **profile);
