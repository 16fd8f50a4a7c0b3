#include "serve/routes.h"

#include "base/text.h"

#define CHOICE(side) side "source " side "job " side "from " side "to " side "keys "

static const struct route routes[] = {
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

const struct route *route_find(const char *method, const char *path)
{
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++)
        if (text_equal(route->path, path) && (!method || text_equal(route->method, method)))
            return route;
    return NULL;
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
