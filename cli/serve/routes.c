#include "serve/routes.h"

#include "base/text.h"

#define CHOICE(side) side "source " side "job " side "from " side "to " side "keys "

/* A method's name follows. */
#define QUERIER "/querier.v1.QuerierService/"
#define RENDERING " format aggregation max-nodes maxNodes "

static const struct route routes[] = {
    { "POST", QUERIER, " ", answer_querier },
    { "GET", "/pyroscope/render", RENDERING "query from until ", answer_render },
    { "GET", "/pyroscope/render-diff",
      RENDERING "leftQuery leftFrom leftUntil rightQuery rightFrom rightUntil ",
      answer_render_diff },
    { "GET", "/api/v1/about", " ", answer_about },
    { "GET", "/api/v1/processes", " source ", answer_processes },
    { "GET", "/api/v1/jobs", " source from to ", answer_jobs },
    { "POST", "/api/v1/start", " source ", answer_start },
    { "POST", "/api/v1/stop", " source job ", answer_stop },
    { "GET", "/api/v1/follow", " last " CHOICE(""), answer_follow },
    { "GET", "/api/v1/profile",
      " format last group base.last base.group " CHOICE("") CHOICE("base."), answer_profile },
    { "GET", "/api/v1/timeline", " source from to metric ", answer_timeline },
    { "GET", "/api/v1/metrics", " source from to ", answer_metrics },
    { "GET", "/api/v1/heat", " " CHOICE(""), answer_heat },
    { "GET", "/api/v1/why", " metric format " CHOICE(""), answer_why },
    { "GET", "/api/v1/lines", " function last " CHOICE(""), answer_lines },
};

bool route_is_query(const char *path)
{
    return text_starts_with(path, QUERIER) || text_starts_with(path, "/pyroscope/");
}

const struct route *route_find(const char *method, const char *path)
{
    path = text_starts_with(path, QUERIER) ? QUERIER : path;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++)
        if (text_equal(route->path, path) && (!method || text_equal(route->method, method)))
            return route;
    return NULL;
}

unsigned route_add_error(const char *path, struct buffer *out, unsigned status,
                         const struct error *err)
{
    if (route_is_query(path))
        return json_add_connect_error(out, status, err);
    json_add_error(out, err);
    return status ?: status_of_error(err);
}

struct error *route_check(const struct route *route, const struct call *call)
{
    ARRAY_EACH (parameter, &call->parameters) {
        AUTO(free) char *word = xasprintf(" %s ", parameter->name);
        if (strchr(parameter->name, ' ') || !strstr(route->parameters, word))
            return error_new(ERROR_USAGE, "%s takes no '%.12s': see pmflamegraph-serve(1)",
                             route->path, parameter->name);
    }
    return NULL;
}
