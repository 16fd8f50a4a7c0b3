/* Takes one host's event records into a tally, or into a rollup. A record that comes twice, as from
 * an agent and from its archive, counts once. */
#pragma once

#include "query/tally.h"

struct event_reader {
    const struct query *query;
    const char *host;
    struct window window;  /* may change between readings */
    struct tally *tally;   /* takes the samples, unless there is a rollup */
    struct rollup *rollup; /* takes those of all types and labels */

    struct catalog catalog;
    struct map jobs;      /* by the address of each in the catalog */
    uint64_t earliest_ns; /* of the records so far, or 0 */
    uint64_t damaged_samples;
};

void event_reader_release(struct event_reader *reader);
DEFINE_AUTO_VALUE(event_reader_release, struct event_reader)

struct event_visitor event_reader_visitor(struct event_reader *reader);

/* For QUERY_STACKS, after the last reading: of the jobs that have selected samples. */
uint64_t event_reader_lost_samples(const struct event_reader *reader);
