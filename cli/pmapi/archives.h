/* A set of PCP archives, read for the agent's event records.
 *
 * Each is opened alone: libpcp's own sets refuse archives that overlap in time, as an archive and
 * its extract do, while here a record that comes twice does no harm. */
#pragma once

#include "pmapi/event.h"
#include "pmapi/pcp.h"

struct archive {
    char *name, *host;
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

/* The error that archives_open() gives if none has the event metrics. */
struct error *archives_check_records(const struct archives *archives, const char *first_name);

void archives_release(struct archives *archives);
DEFINE_AUTO_VALUE(archives_release, struct archives)

/* Visits every record, in the order in which they were logged. An archive that is damaged gives
 * what comes before the damage, and a line in `problems`. */
struct error *archives_read(struct archives *archives, struct event_visitor visitor);

/* The same, for at least the records that a profile of that time needs: its stacks, and what
 * describes their jobs. It seeks, so the time that it takes does not follow the archives' size. */
struct error *archives_read_around(struct archives *archives, uint64_t start_ns, uint64_t end_ns,
                                   struct event_visitor visitor);
