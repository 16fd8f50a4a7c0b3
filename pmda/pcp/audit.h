/* The log's line for each store to a control metric, and the rates that keep anyone from filling
 * the log's disk or the process table with them. */
#pragma once

#include "base/map.h"
#include "base/names.h"
#include "loop/wakeup.h"
#include "pcp/caller.h"

enum {
    /* Past this many, a user's stores that changed nothing are counted in one line. */
    AUDIT_LINES_PER_MINUTE = 300,
    AUDIT_JOBS_PER_MINUTE = 120, /* of an owner other than root */
};

/* All zeros is a new one. */
struct audit {
    struct map lines;     /* of this minute, by uid */
    struct map jobs;      /* likewise, by the owner's number in `owners` */
    struct names *owners; /* NULL between minutes */
    uint64_t ends_ns;
};

/* `refusal` is NULL if the store was accepted. `changes` says that more than the caller's own
 * connection is affected. */
void audit_store(struct audit *audit, const struct caller *caller, const char *metric,
                 const char *effect, const struct error *refusal, bool changes);

/* Counts a job that the caller is about to start, or is ERROR_BUSY. */
struct error *audit_count_job(struct audit *audit, const struct caller *caller);

void audit_tend(struct audit *audit, uint64_t now_ns, struct wakeup *wakeup);
void audit_release(struct audit *audit);
