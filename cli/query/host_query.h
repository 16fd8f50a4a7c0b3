/* A query on one host: its archives, its agent's last minutes, or both. */
#pragma once

#include "archive/archives.h"
#include "live/agent.h"
#include "query/query.h"

struct queried_host {
    const char *name;
    const struct archives *archives; /* of all hosts */
    struct agent *agent;             /* may be NULL */
};

/* Adds no weight if it fails. An archive that is damaged is only one of the result's problems. */
struct error *host_query(const struct query *query, struct queried_host host,
                         struct query_result *result);
