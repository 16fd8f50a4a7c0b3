#include "common/helper_program.h"

#include "common/command.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/text.h"
#include "os/query.h"

#include <libgen.h>
#include <pcp/pmapi.h>

#define HELPER_PROGRAM "flamegraph-helper"

enum {
    MAX_WAIT_SECONDS = 3600
};

char *helper_path(void)
{
    AUTO(free) char *self = realpath("/proc/self/exe", NULL);
    AUTO(free) char *beside = xasprintf("%s/" HELPER_PROGRAM, self ? dirname(self) : "");
    if (access(beside, X_OK) == 0)
        return take(&beside);
    const char *agents = pmGetOptionalConfig("PCP_PMDAS_DIR");
    return xasprintf("%s/flamegraph/" HELPER_PROGRAM, agents ? agents : "/var/lib/pcp/pmdas");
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
        .debuginfod_cache = setting("DEBUGINFOD_CACHE_PATH"),
        .debuginfod_wait_ms = wait_ns / NS_PER_MS,
    };
}

struct error *helper_ask(const char *mode, const struct collector_arguments *arguments,
                         const struct buffer *input,
                         void (*visit)(void *context, const struct message *message), void *context)
{
    AUTO(free) char *path = helper_path();
    AUTO(collector_argv_free) char **argv = collector_argv(path, arguments);
    string_replace(&argv[1], mode);
    AUTO(buffer_release) struct buffer output = { 0 };
    int status;
    TRY(query_run((const char *const *)argv, input, false, &output, &status));
    for (struct cursor stream = cursor_over(output.data, output.size);;) {
        struct message message;
        bool found;
        TRY(message_decode(&stream, &message, &found));
        if (!found)
            return error_new(ERROR_FAILED, "%s died before it had finished", path);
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
