/* The routes below /api/ and Grafana's, which pmflamegraph-serve(1) documents. They are a contract.
 */
#pragma once

#include "serve/call.h"

struct route {
    const char *method, *path;
    const char *parameters; /* all that it takes, each between blanks */
    /* Runs in a process of its own. An error is the answer, unless one has begun. */
    struct error *(*answer)(struct call *call);
};

/* Whether it is one of Grafana's, all of which only read. */
bool route_is_query(const char *path);

/* NULL if there is none. A NULL `method` stands for any. */
const struct route *route_find(const char *method, const char *path);

/* Appends the error in the form that the path's clients read. Returns `status`, or for 0 that of
 * the error. */
unsigned route_add_error(const char *path, struct buffer *out, unsigned status,
                         const struct error *err);

/* Refuses a parameter that the route does not take. */
struct error *route_check(const struct route *route, const struct call *call);

struct error *answer_querier(struct call *call);
struct error *answer_render(struct call *call);
struct error *answer_render_diff(struct call *call);
struct error *answer_about(struct call *call);
struct error *answer_processes(struct call *call);
struct error *answer_jobs(struct call *call);
struct error *answer_start(struct call *call);
struct error *answer_stop(struct call *call);
struct error *answer_follow(struct call *call);
struct error *answer_profile(struct call *call);
struct error *answer_timeline(struct call *call);
struct error *answer_metrics(struct call *call);
struct error *answer_heat(struct call *call);
struct error *answer_why(struct call *call);
struct error *answer_lines(struct call *call);
