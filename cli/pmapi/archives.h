/* A set of PCP archives, read for the agent's event records.
 *
 * Each is opened alone: libpcp's own sets refuse archives that overlap in time, as an archive and
 * its extract do, while here a record that comes twice does no harm. */
#pragma once

#include "pmapi/event.h"
#include "pmapi/pcp.h"

struct archive {
    char *name;
    uint64_t start_ns, end_ns; /* of its fetches; records may be older */
    bool has_records;          /* the event metrics are in it */
};

struct archives {
    ARRAY(struct archive) all; /* oldest first; never empty once open */
    ARRAY(char *) problems;    /* a sentence for each archive that could not be read to its end */
};

/* Takes base names, any file of an archive, directories, and lists of these with commas between.
 * A set in which no archive has the event metrics is an error. Puts the source's zone to use. */
struct error *archives_open(const struct pcp_options *source, struct archives *archives);

void archives_release(struct archives *archives);
DEFINE_AUTO_VALUE(archives_release, struct archives)

/* Visits every record, in the order in which they were logged. An archive that is damaged gives
 * what comes before the damage, and a line in `problems`. */
struct error *archives_read(struct archives *archives, struct event_visitor visitor);
