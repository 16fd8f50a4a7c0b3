#include "access/agent_user.h"

#include "base/file.h"
#include "base/text.h"
#include "os/capability.h"
#include "os/identity.h"

#include <fcntl.h>
#include <grp.h>
#include <strings.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>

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
    return NULL;
}

static struct error *look_up(const struct config *config, struct identity *user, uint64_t *bits)
{
    TRY(identity_of_user(config->agent.user, user));
    if (user->uid == config->access.pcp_uid ||
        text_equal(config->agent.user, config->collector.user))
        return error_new(ERROR_USAGE,
                         "[agent] user = %s is the user of processes that must not read "
                         "the store: make one for the agent alone",
                         config->agent.user);
    return parse_capabilities(config->agent.capabilities, bits);
}

struct error *agent_user_check(const struct config *config)
{
    struct identity user;
    uint64_t bits;
    return config->agent.user ? look_up(config, &user, &bits) : NULL;
}

/* What an agent that ran as root has left there. Links are not followed: the user may have been
 * here before. */
static struct error *hand_over(const char *directory, struct identity user)
{
    TRY(file_make_directory(directory, 0755));
    AUTO(closedir) DIR *dir = opendir(directory);
    if (!dir || fchown(dirfd(dir), user.uid, user.gid) < 0)
        return error_errno("cannot hand over %s", directory);
    for (const struct dirent *entry; (entry = readdir(dir));) {
        AUTO(close)
        int below = *entry->d_name == '.' ? -1
                                          : openat(dirfd(dir), entry->d_name,
                                                   O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (below >= 0 && fstat(below, &status) == 0 && status.st_uid == 0 &&
            fchown(below, user.uid, user.gid) < 0)
            return error_errno("cannot hand over %s/%s", directory, entry->d_name);
    }
    return NULL;
}

/* Ambient ones pass to the collector, which is another program. */
static bool keep_only(uint64_t bits)
{
    if (!capabilities_set((struct capabilities){ bits, bits, bits }))
        return false;
    for (int number = 0; number < 64; number++)
        if (bits & CAPABILITY_BIT(number) &&
            prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number, 0, 0) < 0)
            return false;
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

struct error *agent_user_carry_out(const struct config *config)
{
    struct identity user;
    uint64_t bits = 0;
    if (!config->agent.user)
        return NULL;
    TRY(look_up(config, &user, &bits));
    if (user.uid == geteuid())
        return NULL;
    if (!identity_can_change())
        return error_new(ERROR_DENIED,
                         "cannot become %s: only an agent that pmcd starts as root "
                         "can; remove user under [agent]",
                         config->agent.user);
    TRY(hand_over(config->state_dir, user));
    /* A kernel may be too old for some, or a container withhold them. */
    bits &= capabilities_get().permitted;
    for (int number = 0; number < 64; number++)
        if (!(bits & CAPABILITY_BIT(number)))
            prctl(PR_CAPBSET_DROP, number, 0, 0, 0);
    if (prctl(PR_SET_KEEPCAPS, 1) < 0 || setgroups(0, NULL) < 0 ||
        setresgid(user.gid, user.gid, user.gid) < 0 ||
        setresuid(user.uid, user.uid, user.uid) < 0 || !keep_only(bits))
        return error_errno("cannot become %s", config->agent.user);
    return NULL;
}

bool agent_user_is_privileged(void)
{
    return capability_held(CAP_SYS_PTRACE);
}
