/* A query on all hosts. They are read in child processes: side by side, and so that a host that is
 * silent or an archive that crashes libpcp costs only that host's part. */
#pragma once

#include "pcp/pcp_options.h"
#include "query/query.h"

struct queried_fleet {
    /* Archives, or directories of hosts, which are listed anew for each query. */
    const struct pcp_options *logs;
    ARRAY(const struct pcp_options *) agents;
    unsigned processes; /* that may compute at once */
};

/* A host that cannot be read is one of the result's problems, and an error only if all are. */
struct error *fleet_query(const struct query *query, const struct queried_fleet *fleet,
                          struct query_result *result);

/* The time that the archives cover, up to now if there are agents. */
struct window fleet_query_span(const struct queried_fleet *fleet);
