#include "pcp/admission.h"

#include "base/text.h"
#include "os/procfs.h"
#include "pcp/recent_request.h"
#include "request/rules.h"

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

static struct error *read_facts(int dir, pid_t pid, struct process_facts *facts)
{
    AUTO(error_free) struct error *err = procfs_facts(dir, facts);
    if (err ? err->kind == ERROR_NOT_FOUND : facts->ended)
        return error_new(ERROR_NOT_FOUND, "no such process: %d has exited", pid);
    return take(&err);
}

/* Checks the process now, so that the store itself is refused, and pins it for the collector. */
static struct error *check_process(const struct config *config, pid_t pid,
                                   struct collector_arguments *arguments)
{
    AUTO(close) int dir = -1;
    struct process_facts facts = { 0 };
    TRY(procfs_open(pid, &dir));
    TRY(read_facts(dir, pid, &facts));
    if (arguments->restricted && facts.kernel_thread)
        return error_new(ERROR_DENIED, "no permission: %d is a thread of the kernel; run as root",
                         pid);
    if (arguments->restricted)
        TRY(procfs_check_readable(dir, pid, arguments->owner));
    TRY(deny_list_check(&config->access.deny, dir, &facts));
    *ARRAY_PUSH(&arguments->expected) = (struct expected_process){ pid, facts.start_ticks };
    return NULL;
}

static struct error *check_target(const struct config *config, const struct caller *caller,
                                  struct job_spec *spec)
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
                         "container= or scope=; give pid=, or ask for 'profile = user:%u' under "
                         "[access] in flamegraph.conf",
                         caller->credentials.identity.uid);
    if (spec->arguments.restricted && request_needs_grant(request))
        return request_refuse_probes(caller->credentials.identity.uid);
    /* These numbers are a container's own, which the collector looks up. */
    if (request->container)
        return NULL;
    ARRAY_EACH (pid, &request->pids)
        TRY(check_process(config, *pid, &spec->arguments));
    return request->tid ? check_process(config, request->tid, &spec->arguments) : NULL;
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
    return check_target(config, caller, spec);
}
