#include "config/continuous.h"

#include "base/text.h"
#include "request/rules.h"

struct error *continuous_request_parse(struct request *request, const char *text)
{
    request->hz = CONTINUOUS_HZ; /* kinds that count events have a default of their own */
    request->seconds = 0;
    TRY(request_parse(request, text));
    if (request->seconds > 0 || request->dry_run || request->token || request->from)
        return error_new(ERROR_USAGE, "a continuous request runs for good, as root: leave out "
                                      "seconds=, dryrun=, token= and from=");
    if ((request->pids.count || request->tid) && !request->container)
        return error_new(ERROR_USAGE,
                         "a continuous request outlasts any pid: name its target by "
                         "comm=, unit=, cgroup=, container=, pod=, namespace= or scope=host");
    if (!request->name)
        TRY(request_add_word(request, "name=" CONTINUOUS_DEFAULT_NAME));
    if (text_equal(request->name, "latest"))
        return error_new(ERROR_USAGE, "name=latest would mean any job: choose another name");
    return request_check_target(request);
}

struct error *continuous_list_add(continuous_list *list, const char *text)
{
    if (list->count == CONTINUOUS_MAX_REQUESTS)
        return error_new(ERROR_LIMIT,
                         "there are more than %d continuous requests: use one with a wider target",
                         CONTINUOUS_MAX_REQUESTS);
    AUTO(request_free) struct request *request = request_new();
    TRY(continuous_request_parse(request, text));
    ARRAY_EACH (earlier_text, list) {
        AUTO(request_free) struct request *earlier = request_new();
        TRY(continuous_request_parse(earlier, *earlier_text));
        if (text_equal(earlier->name, request->name))
            return error_new(
                ERROR_USAGE,
                "two continuous requests are named '%s': give each its own name=", request->name);
    }
    *ARRAY_PUSH(list) = text;
    return NULL;
}
