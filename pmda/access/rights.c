#include "access/rights.h"

#include "base/file.h"
#include "base/text.h"
#include "loop/patience.h"
#include "os/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pcp/pmapi.h>
#include <sys/stat.h>

/* The caller's directory in /proc, or -1 if its pid no longer has its uid. */
static int open_process(const struct credentials *caller)
{
    AUTO(close) int dir = -1;
    struct process_facts facts = { 0 };
    AUTO(error_free) struct error *err = procfs_open(caller->pid, &dir);
    if (!err)
        err = procfs_status(dir, &facts);
    return !err && facts.user.uid == caller->identity.uid ? take_fd(&dir) : -1;
}

/* Asks the kernel rather than the name service, which may be across a network. */
static bool is_in_group(const struct credentials *caller, gid_t group)
{
    if (caller->has_gid && caller->identity.gid == group)
        return true;
    AUTO(close) int dir = open_process(caller);
    AUTO(buffer_release) struct buffer status = { 0 };
    AUTO(error_free) struct error *err = file_read(dir, "status", 1024 * 1024, &status);
    char *line = err ? NULL : strstr(buffer_text(&status), "\nGroups:");
    char *rest = line ? line + strlen("\nGroups:") : NULL;
    for (char *groups = strsep(&rest, "\n"), *word; (word = strsep(&groups, " \t"));) {
        uint64_t number;
        if (text_to_u64(word, &number) && number == group)
            return true;
    }
    return false;
}

/* An upgrade of PCP replaces the file under a logger that keeps running. */
static bool is_pmloggers_path(const char *program)
{
    static const char *const places[] = { "PCP_BIN_DIR", "PCP_BINADM_DIR" };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        AUTO(free) char *path = xasprintf("%s/pmlogger", pmGetConfig(places[i]));
        AUTO(free) char *real = realpath(path, NULL);
        AUTO(free) char *replaced = xasprintf("%s (deleted)", real ?: path);
        if (text_equal(program, real ?: path) || text_equal(program, replaced))
            return true;
    }
    return false;
}

void rights_review(struct rights *rights, const struct credentials *credentials,
                   const struct config *config)
{
    AUTO(close) int dir = open_process(credentials);
    char name[COMM_BYTES + 1];
    struct monitor_result result;
    rights->is_unsure = false;
    if (!file_read_text(dir, "comm", name, sizeof(name)) || !text_equal(name, "pmlogger"))
        return;
    AUTO(error_free)
    struct error *err =
        monitor_try(&(struct monitor_call){ MONITOR_NAME_PROGRAM, .pid = credentials->pid }, NULL,
                    agent_patience(credentials->pid), &result);
    rights->is_unsure = err && errno == ETIMEDOUT;
    rights->is_pmlogger = !err && is_pmloggers_path(result.reply.text);
    rights->read_any |= rights->is_pmlogger && config->access.pmlogger == ARCHIVING_SHARED &&
                        credentials->has_uid && credentials->identity.uid == config->access.pcp_uid;
}

/* `user` is NULL for an anonymous caller. */
static bool is_granted(const grant_list *grants, const struct credentials *user)
{
    ARRAY_EACH (grant, grants)
        if (grant->type == GRANT_EVERYONE ||
            (user && grant->type == GRANT_USER && grant->id == user->identity.uid) ||
            (user && grant->type == GRANT_GROUP && is_in_group(user, grant->id)))
            return true;
    return false;
}

struct rights rights_of(const struct credentials *credentials, const struct config *config)
{
    uid_t uid = credentials->identity.uid;
    /* pmproxy passes its callers on under its own uid. */
    bool as_pcp = credentials->has_uid && uid == config->access.pcp_uid;
    const struct credentials *user = credentials->has_uid && !as_pcp ? credentials : NULL;

    struct rights rights = { .administrator = user && (uid == 0 || uid == geteuid()) };
    if (user)
        snprintf(rights.user, sizeof(rights.user), OWNER_UID_PREFIX "%u", uid);
    rights.everyone = is_granted(&config->access.profile, NULL);
    rights.profile_any = rights.administrator || is_granted(&config->access.profile, user);
    rights.read_any = rights.administrator || is_granted(&config->access.read, user);
    rights_review(&rights, credentials, config);
    return rights;
}

struct error *rights_present_token(struct rights *rights, const struct config *config,
                                   const char *secret)
{
    const struct grant *profile = grants_find_token(&config->access.profile, secret);
    const struct grant *read = grants_find_token(&config->access.read, secret);
    if (!profile && !read)
        return error_new(ERROR_DENIED, "no permission: that token is not one of those in "
                                       "flamegraph.conf, as the agent read them when it started");
    if (profile) {
        rights->profile_any = true;
        rights->token = profile->text;
    }
    rights->read_any |= read != NULL;
    return NULL;
}

const char *rights_owner(const struct rights *rights)
{
    if (*rights->user)
        return rights->user;
    if (rights->token)
        return rights->token;
    return rights->everyone ? OWNER_EVERYONE : NULL;
}

bool rights_may_read(const struct rights *rights)
{
    return rights->read_any || rights_owner(rights);
}

bool rights_may_stop(const struct rights *rights, const char *owner)
{
    return rights->administrator || (owner && *owner &&
                                     (text_equal(owner, rights->user) ||
                                      (rights->token && text_equal(owner, rights->token)) ||
                                      (rights->everyone && text_equal(owner, OWNER_EVERYONE))));
}

bool rights_may_see(const struct rights *rights, const char *owner)
{
    return rights->read_any || rights_may_stop(rights, owner);
}
