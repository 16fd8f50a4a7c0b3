#include "common/helper_program.h"

#include "common/command.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/text.h"
#include "collector/debuginfod_cache.h"
#include "monitor/protocol.h"
#include "os/proc_visibility.h"
#include "os/query.h"
#include "os/users.h"

#include <libgen.h>
#include <pcp/pmapi.h>

#define ROOTS_CACHE "/var/cache/pmdaflamegraph"

enum {
    MAX_WAIT_SECONDS = 3600
};

char *helper_path(const char *program)
{
    AUTO(free) char *self = realpath("/proc/self/exe", NULL);
    AUTO(free) char *beside = xasprintf("%s/%s", self ? dirname(self) : "", program);
    if (access(beside, X_OK) == 0)
        return take(&beside);
    const char *agents = pmGetOptionalConfig("PCP_PMDAS_DIR");
    return xasprintf("%s/flamegraph/%s", agents ? agents : "/var/lib/pcp/pmdas", program);
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

struct collector_arguments helper_arguments(const char *request)
{
    const char *wait = setting("FLAMEGRAPH_DEBUGINFOD_WAIT");
    uint64_t wait_ns = 0;
    if (wait && (!duration_parse(wait, NS_PER_SECOND, &wait_ns) || wait_ns < NS_PER_MS ||
                 wait_ns > MAX_WAIT_SECONDS * NS_PER_SECOND)) {
        command_say("ignoring FLAMEGRAPH_DEBUGINFOD_WAIT: give 0.001 to %d seconds",
                    MAX_WAIT_SECONDS);
        wait_ns = 0;
    }
    return (struct collector_arguments){
        .request = request,
        .debug_dirs = setting("FLAMEGRAPH_DEBUG_DIRS"),
        .debuginfod_urls = setting("DEBUGINFOD_URLS"),
        /* Other users keep libdebuginfod's default, which is in their home. */
        .debuginfod_cache = setting("DEBUGINFOD_CACHE_PATH")
                                ?: geteuid() == 0 ? ROOTS_CACHE
                                                  : NULL,
        .debuginfod_wait_ms = wait_ns / NS_PER_MS,
    };
}

struct error *helper_command(const char *mode, const struct collector_arguments *arguments,
                             bool with_words, char ***argv)
{
    struct identity user;
    TRY(identity_unprivileged(DEFAULT_UNPRIVILEGED_USER, &user));
    ARRAY(char *) words = { 0 };
    *ARRAY_PUSH(&words) = helper_path(MONITOR_PROGRAM);
    *ARRAY_PUSH(&words) = xasprintf("--user=%u:%u", user.uid, user.gid);
    *ARRAY_PUSH(&words) = xasprintf("--confined-user=%u:%u", user.uid, user.gid);
    *ARRAY_PUSH(&words) = xasprintf("--proc-group=%u", proc_visibility_ensure());
    const char *urls = arguments->debuginfod_urls ?: "";
    if (urls[strspn(urls, " ")]) {
        *ARRAY_PUSH(&words) = xstrdup("--downloads");
        /* If there is no cache, the job says so. */
        if (geteuid() == 0)
            error_free(
                debuginfod_cache_prepare(arguments->debuginfod_cache, DEFAULT_UNPRIVILEGED_USER));
    }
    *ARRAY_PUSH(&words) = xstrdup(mode);
    AUTO(collector_argv_free) char **rest = with_words ? collector_words(arguments) : NULL;
    for (char **word = rest; word && *word; word++)
        *ARRAY_PUSH(&words) = xstrdup(*word);
    *ARRAY_PUSH(&words) = NULL;
    *argv = words.items;
    return NULL;
}

struct error *helper_ask(const char *mode, const struct collector_arguments *arguments,
                         const struct buffer *input,
                         void (*visit)(void *context, const struct message *message), void *context)
{
    AUTO(collector_argv_free) char **argv = NULL;
    TRY(helper_command(mode, arguments, true, &argv));
    AUTO(buffer_release) struct buffer output = { 0 };
    int status;
    TRY(query_run((const char *const *)argv, input, false, &output, &status));
    for (struct cursor stream = cursor_over(output.data, output.size);;) {
        struct message message;
        bool found;
        TRY(message_decode(&stream, &message, &found));
        if (!found)
            return error_new(ERROR_FAILED, HELPER_PROGRAM " died before it had finished");
        if (message.type == MESSAGE_FINISHED)
            return NULL;
        if (message.type == MESSAGE_FAILED)
            return error_new(message.failure.kind, "%s", message.failure.text);
        if (message.type == MESSAGE_NOTE)
            command_say("%s", message.text);
        else
            visit(context, &message);
    }
}
