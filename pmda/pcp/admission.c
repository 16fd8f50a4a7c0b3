#include "pcp/admission.h"

#include "base/text.h"
#include "loop/patience.h"
#include "os/procfs.h"
#include "pcp/recent_request.h"
#include "request/rules.h"

#include <errno.h>

static struct error *refuse_anonymous(const struct caller *caller)
{
    return error_new(ERROR_DENIED,
                     "no permission: %s; connect as a local user through pmcd's socket (local:), "
                     "or present a token that flamegraph.conf grants with 'profile = token:FILE' "
                     "under [access]",
                     caller->credentials.has_uid
                         ? "the user that pmproxy runs as counts as anonymous"
                         : "a caller over TCP is anonymous");
}

struct error *admission_check_reader(const struct caller *caller)
{
    return rights_may_read(&caller->rights) ? NULL : refuse_anonymous(caller);
}

static struct error *add_container(struct request *request, const char *container)
{
    if (!container || (request->container && text_equal(request->container, container)))
        return NULL;
    AUTO(free) char *word = xasprintf("container=%s", container);
    return request_add_word(request, word);
}

/* Checks the process now, so that the store itself is refused, and pins it for the collector. One
 * that is stuck is let through: the job's own monitor checks it again, and can wait. */
static struct error *check_process(pid_t pid, struct collector_arguments *arguments, bool *is_stuck)
{
    struct monitor_call call = { MONITOR_CHECK, .pid = pid,
                                 .job = { .restricted = arguments->restricted,
                                          .owner = arguments->owner } };
    struct monitor_result result;
    AUTO(error_free)
    struct error *err = *is_stuck ? NULL : monitor_try(&call, NULL, agent_patience(pid), &result);
    *is_stuck |= err && errno == ETIMEDOUT;
    if (err && !*is_stuck)
        return take(&err);
    *ARRAY_PUSH(&arguments->expected) =
        (struct expected_process){ pid, *is_stuck ? procfs_ticks_now()
                                                  : result.reply.process.start_ticks };
    return NULL;
}

static struct error *check_target(const struct caller *caller, struct job_spec *spec)
{
    const struct request *request = spec->request;
    TRY(request_check_target(request));
    spec->arguments.restricted = !caller->rights.profile_any;
    spec->arguments.owner = caller->credentials.identity;
    if (spec->arguments.restricted && !caller->credentials.has_gid)
        return error_new(ERROR_DENIED, "no permission: pmcd did not tell the caller's group");
    if (spec->arguments.restricted && request_is_wide(request))
        return error_new(ERROR_DENIED,
                         "no permission: only root may name a target by comm=, cgroup=, unit=, "
                         "container=, pod=, namespace= or scope=; give pid=, or ask for 'profile = "
                         "user:%u' under "
                         "[access] in flamegraph.conf",
                         caller->credentials.identity.uid);
    if (spec->arguments.restricted && request_needs_grant(request))
        return request_refuse_probes(caller->credentials.identity.uid);
    /* These numbers are a container's own, which the collector looks up. */
    if (request->container)
        return NULL;
    bool is_stuck = false;
    ARRAY_EACH (pid, &request->pids)
        TRY(check_process(*pid, &spec->arguments, &is_stuck));
    return request->tid ? check_process(request->tid, &spec->arguments, &is_stuck) : NULL;
}

struct error *admission_check(const struct agent *agent, struct caller *caller, const char *text,
                              struct job_spec *spec)
{
    const struct config *config = agent->shared.config;
    struct request *request = spec->request = request_new();
    request->kind = config->defaults->kind;
    request->seconds = config->defaults->seconds;
    request->hz = config->defaults->hz;
    TRY(request_parse(request, text));
    if (request->token)
        TRY(rights_present_token(&caller->rights, config, request->token));
    if (!rights_owner(&caller->rights))
        return refuse_anonymous(caller);
    if (!agent->enabled && agent->taking && !agent->was_switched)
        return error_new(ERROR_BUSY,
                         "%s has not answered since the agent started, so it cannot tell "
                         "whether profiling is switched off: check that file system, or as root "
                         "run 'pmstore flamegraph.control.enabled 1'",
                         config->state_dir);
    if (!agent->enabled)
        return error_new(ERROR_DENIED, "profiling is switched off: root can switch it on with "
                                       "'pmstore flamegraph.control.enabled 1'");
    TRY(continuous_check_name(&agent->continuous, request->name));
    spec->administrator = caller->rights.administrator;
    if (request->from) {
        TRY(request_check_target(request));
        return recent_request_take(agent, caller, spec);
    }
    TRY(add_container(request, caller->container));
    return check_target(caller, spec);
}
