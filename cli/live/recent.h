/* The last minutes of a job, from the agent's event records. */
#pragma once

#include "history/window.h"
#include "live/agent.h"

#include "analysis/filter.h"

/* Reads a time such as 90, 90s or 5min. */
struct error *recent_parse(const char *text, uint64_t *span_ns);

/* The `span_ns` before now, or before the job's end. The name of a continuous request means all of
 * its jobs in that time. Of `filter`, only the range is applied, from the start of that time. */
struct error *recent_profile(struct agent *agent, const char *word, uint64_t span_ns,
                             const struct filter *filter, struct profile **profile);

struct recent_part {
    const char *job;
    bool with_earlier_jobs; /* those that a job with a name is a restart of, even given by its id */
    uint64_t span_ns;       /* 0 to go by `window` */
    struct window window;
};

/* Likewise, or between two fixed times. */
struct error *recent_part_profile(struct agent *agent, struct recent_part part,
                                  const struct filter *filter, struct profile **profile);
