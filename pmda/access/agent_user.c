#include "access/agent_user.h"

#include "base/text.h"
#include "loop/log.h"
#include "os/capability.h"
#include "os/identity.h"
#include "os/privilege.h"
#include "os/proc_visibility.h"
#include "os/users.h"

#include <pwd.h>
#include <strings.h>
#include <sys/capability.h>

/* Neither Debian nor systemd gives this number to anybody. */
#define UID_WITHOUT_ACCOUNT 65527

#define USUAL_CAPABILITIES                                                                         \
    "perfmon, sys_ptrace, dac_read_search, syslog, checkpoint_restore, ipc_lock, sys_nice, "       \
    "setuid, setgid, kill, sys_chroot, net_admin"

static struct error *parse_capabilities(const char *text, uint64_t *bits)
{
    AUTO(free) char *copy = xstrdup(text);
    *bits = 0;
    for (char *rest = copy, *word; (word = strsep(&rest, ", \t"));) {
        AUTO(free) char *name = xasprintf("%s%s", strncasecmp(word, "cap_", 4) ? "cap_" : "", word);
        cap_value_t number;
        if (!*word || text_equal(word, "none"))
            continue;
        if (cap_from_name(name, &number) < 0 || number >= 64)
            return error_new(ERROR_USAGE,
                             "[agent] capabilities: there is none named '%.40s'; "
                             "capabilities(7) lists them",
                             word);
        *bits |= CAPABILITY_BIT(number);
    }
    const uint64_t together =
        CAPABILITY_BIT(CAP_SETUID) | CAPABILITY_BIT(CAP_SETGID) | CAPABILITY_BIT(CAP_KILL);
    if (*bits & CAPABILITY_BIT(CAP_SETUID) && (*bits & together) != together)
        return error_new(ERROR_USAGE, "[agent] capabilities: with setuid give setgid and kill too, "
                                      "or a job's processes could not be ended");
    /* See monitor/program.c. It is little beside setuid. */
    if (*bits & CAPABILITY_BIT(CAP_SETUID))
        *bits |= CAPABILITY_BIT(CAP_SYS_CHROOT);
    return NULL;
}

static struct error *look_up(const struct config *config, struct agent_users *users)
{
    const char *name = config->agent.user ?: DEFAULT_AGENT_USER;
    AUTO(error_free) struct error *unknown = identity_of_user(name, &users->own);
    if (unknown && (config->agent.user || getpwuid(UID_WITHOUT_ACCOUNT)))
        return take(&unknown);
    /* It was started without ./Install, which makes the user. */
    if (unknown)
        users->own = (struct identity){ UID_WITHOUT_ACCOUNT, UID_WITHOUT_ACCOUNT };
    if (users->own.uid == config->access.pcp_uid || text_equal(name, config->collector.user))
        return error_new(ERROR_USAGE,
                         "[agent] user = %s is the user of processes that must not read "
                         "the store: make one for the agent alone",
                         name);
    users->is_limited = config->agent.capabilities || (config->agent.user && users->own.uid);
    return parse_capabilities(config->agent.capabilities ?: USUAL_CAPABILITIES,
                              &users->capabilities);
}

struct error *agent_user_check(const struct config *config)
{
    struct agent_users users = { 0 };
    return config->agent.user || config->agent.capabilities ? look_up(config, &users) : NULL;
}

struct error *agent_users_find(const struct config *config, struct agent_users *out)
{
    *out = (struct agent_users){ .changes = identity_can_change() };
    TRY(look_up(config, out));
    if (!out->changes && config->agent.user && out->own.uid != geteuid())
        return error_new(ERROR_DENIED,
                         "cannot become %s: only an agent that pmcd starts as root "
                         "can; remove user under [agent]",
                         config->agent.user);
    if (!out->changes)
        out->own = (struct identity){ geteuid(), getegid() };
    if (out->changes && out->own.uid == UID_WITHOUT_ACCOUNT)
        log_line(LOG_NOTICE,
                 "there is no user " DEFAULT_AGENT_USER ", so the agent runs as uid %u; "
                 "./Install creates it",
                 UID_WITHOUT_ACCOUNT);
    out->proc_group = proc_visibility_ensure();
    return identity_unprivileged(config->collector.user, &out->confined);
}

struct error *agent_user_become(const struct agent_users *users)
{
    capabilities_bound(0);
    if (users->changes && !identity_assume(users->own, &users->proc_group, users->proc_group != 0))
        return error_errno("cannot become uid %u", users->own.uid);
    return privilege_drop(REACH_FILES, !users->changes);
}
