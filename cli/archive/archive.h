/* One PCP archive, read for the agent's event records. */
#pragma once

#include "archive/index.h"
#include "pcp/event.h"

struct archive {
    char *name, *host;
    uint64_t start_ns, end_ns; /* of its fetches; records may be older */
    /* A compressed archive's `end_ns` is its index's. If pmlogger was killed, it goes on for up to
     * this long. 0 once the end is certain. */
    uint64_t end_doubt_ns;
    /* If not 0, only the fetches between these count. */
    uint64_t wanted_from_ns, wanted_until_ns;
    bool has_records;   /* the event metrics are in it */
    struct index index; /* empty unless it is read in unpacked parts */
};

/* Leaves nothing to release if it fails. */
struct error *archive_open(const char *name, struct archive *out);
void archive_release(struct archive *archive);

/* Makes `end_ns` certain, which may take a block's unpacking. */
void archive_settle_end(struct archive *archive);

static inline uint64_t archive_latest_end_ns(const struct archive *archive)
{
    return archive->end_ns + archive->end_doubt_ns;
}

/* Makes the current context one with its label and at least its fetches of that time. The context
 * lasts until the next call of this module. */
struct error *archive_use(const struct archive *archive, uint64_t from_ns, uint64_t until_ns);

struct archive_reach {
    uint64_t from_ns, until_ns; /* of the fetches to be read */
    uint64_t records_until_ns;  /* and of any later ones, while they bring records before this */
};

/* Visits the records in the order in which they were logged. If it is damaged, those before the
 * damage are visited, and *damage is set for the caller to free. */
struct error *archive_read(const struct archive *archive, struct archive_reach reach,
                           struct event_visitor visitor, struct error **damage);
