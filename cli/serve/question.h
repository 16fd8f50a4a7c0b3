/* What the methods of Grafana's API share: a request's parts as a query, and running that. */
#pragma once

#include "query/bars.h"
#include "query/fleet_query.h"
#include "serve/call.h"

#include "querier.pb-c.h"

/* The parts of a profile type. */
enum {
    TYPE_NAME,
    TYPE_SAMPLE,
    TYPE_SAMPLE_UNIT,
    TYPE_PERIOD,
    TYPE_PERIOD_UNIT,
    TYPE_PARTS
};

struct question {
    const char *type, *selector;
    int64_t start_ms, end_ms;
};

/* Borrows the type. */
struct error *question_to_query(struct question question, struct query *query);

/* Times are cut to whole seconds. For labels, both may be 0. */
struct error *question_window(int64_t start_ms, int64_t end_ms, struct query *query);

/* "" if the type has no such part. */
struct cursor question_type_part(const char *type, unsigned part);

/* Release its `agents` with free(). */
struct queried_fleet question_fleet(const struct call *call);

struct error *question_run(const struct call *call, const struct query *query,
                           struct query_result *result);

/* `right` is NULL unless two are compared. */
struct error *question_bars(const struct call *call, const Querier__GraphRequest *left,
                            const Querier__GraphRequest *right, struct bars *bars);
