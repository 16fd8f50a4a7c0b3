#include "request/rules.h"

#include "base/text.h"
#include "request/counters.h"

static struct error *check_at_most_one(const struct request *request, uint64_t group)
{
    uint64_t given = request->given & group, others = given & (given - 1);
    if (!others)
        return NULL;
    return error_new(ERROR_USAGE, "%s= and %s= name different targets: keep one",
                     request_key_name(__builtin_ctzll(given)),
                     request_key_name(__builtin_ctzll(others)));
}

static struct error *check_snapshot(const struct request *request)
{
    uint64_t others =
        request->given & ~(1ULL << KEY_FROM | 1ULL << KEY_LAST | 1ULL << KEY_NAME |
                           1ULL << KEY_TITLE | 1ULL << KEY_COLORS | 1ULL << KEY_TOKEN);
    if (!request->from)
        return error_new(ERROR_USAGE, "last= needs from=JOB; for a new job, give seconds=");
    if (others)
        return error_new(ERROR_USAGE,
                         "%s= does not go with from=, whose job has sampled already: give only "
                         "last=, name=, title= and colors=",
                         request_key_name(__builtin_ctzll(others)));
    return NULL;
}

static struct error *check_key_suits_kind(enum request_key key, const struct profile_kind *kind)
{
    AUTO(buffer_release) struct buffer kinds = { 0 };
    for (const char *const *name = request_key_kinds(key); name && *name; name++) {
        if (text_equal(*name, kind->name))
            return NULL;
        buffer_printf(&kinds, "%s%s", !kinds.size ? "" : name[1] ? ", " : " or ", *name);
    }
    return kinds.size ? error_new(ERROR_USAGE, "%s= does not go with kind=%s: give kind=%s",
                                  request_key_name(key), kind->name, buffer_text(&kinds))
                      : NULL;
}

static bool is_of_calls(const struct request *request)
{
    return text_starts_with(request->kind->name, "vfs") ||
           text_equal(request->kind->name, "latency");
}

static struct error *check_calls(const struct request *request)
{
    const char *function = request->function;
    if (request->stacks == STACKS_KERNEL)
        return error_new(ERROR_USAGE, "kind=%s has no kernel frames: leave out stacks=kernel",
                         request->kind->name);
    if (text_equal(request->kind->name, "latency") && (!function || *function == '@'))
        return error_new(ERROR_USAGE, "kind=latency needs function=: give a name as a graph shows "
                                      "it, or NAME@FILE");
    return NULL;
}

bool request_needs_grant(const struct request *request)
{
    return is_of_calls(request) || text_equal(request->kind->name, "disk") ||
           (request->event && strchr(request->event, ':'));
}

bool request_may_trace(const struct request *request)
{
    return request_needs_grant(request) ||
           (profile_kind_is_memory(request->kind) && request->probes);
}

struct error *request_refuse_probes(uid_t uid)
{
    return error_new(ERROR_DENIED,
                     "no permission: only root may use tracepoints and probes; ask for "
                     "'profile = user:%u' under [access] in flamegraph.conf",
                     uid);
}

static struct error *check_kind(const struct request *request)
{
    for (enum request_key id = 0; id < KEY_COUNT; id++)
        if (request_has(request, id))
            TRY(check_key_suits_kind(id, request->kind));
    if (is_of_calls(request) || profile_kind_is_memory(request->kind))
        return check_calls(request);
    if (text_equal(request->kind->name, "lock") && request->stacks == STACKS_KERNEL)
        return error_new(ERROR_USAGE, "kind=lock tells locks by the program's own frames: leave "
                                      "out stacks=kernel");
    if (!text_equal(request->kind->name, "event"))
        return NULL;
    if (!request->event)
        return error_new(ERROR_USAGE,
                         "kind=event needs event=: give, say, event=cycles or event=cache-misses");
    struct counter counter;
    return counter_find(request->event, &counter);
}

static struct error *check_pods(const struct request *request)
{
    const char *pod = request->pod;
    const uint64_t key = 1 << (pod ? KEY_POD : KEY_NAMESPACE);
    TRY(check_at_most_one(request, key | 1 << KEY_CGROUP | 1 << KEY_UNIT));
    TRY(check_at_most_one(request, key | 1 << KEY_SCOPE));
    if ((request->pids.count || request->tid) && !(pod && request->container))
        return error_new(ERROR_USAGE, "in a pod, each container has pids of its own: give pod= and "
                                      "container=, or only the host's pid");
    const char *slash = pod ? strchr(pod, '/') : NULL;
    if (slash && (slash == pod || !slash[1] || strchr(slash + 1, '/')))
        return error_new(ERROR_USAGE,
                         "pod= takes NAME or NAMESPACE/NAME: give a container as container=");
    if (slash && request->namespace)
        return error_new(ERROR_USAGE, "pod= and namespace= both give a namespace: keep one");
    return NULL;
}

struct error *request_check_target(const struct request *request)
{
    if (request->from || request_has(request, KEY_LAST))
        return check_snapshot(request);
    TRY(check_kind(request));
    const uint64_t by_number = 1 << KEY_PID | 1 << KEY_TID, by_name = 1 << KEY_COMM,
                   by_path = 1 << KEY_CGROUP | 1 << KEY_UNIT | 1 << KEY_SCOPE,
                   container = 1 << KEY_CONTAINER;
    if (request->pod || request->namespace)
        TRY(check_pods(request));
    else if (!(request->given & (by_number | by_name | by_path | container)))
        return error_new(ERROR_USAGE, "the request has no target: give pid=, tid=, comm=, cgroup=, "
                                      "unit=, container=, pod=, namespace= or scope=host");
    TRY(check_at_most_one(request, by_number | by_name));
    if (request->given & by_number)
        TRY(check_at_most_one(request, by_number | by_path));
    /* scope=host with cgroup= is the host's view, grouped by container, of one part of it. */
    TRY(check_at_most_one(request, 1 << KEY_CGROUP | 1 << KEY_UNIT | container));
    return check_at_most_one(request, 1 << KEY_SCOPE | container);
}

bool request_is_wide(const struct request *request)
{
    return request->comm || request->cgroup || request->unit || request->container ||
           request->pod || request->namespace || request_has(request, KEY_SCOPE);
}
