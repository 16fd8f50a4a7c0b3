#include "fleet/hosts.h"

#include "common/token_file.h"
#include "live/agent_jobs.h"

#include "base/duration.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>

enum {
    MAX_HOST_FILE_BYTES = 1 << 20,
    MAX_PATIENCE_SECONDS = 24 * 3600,
    LONGEST_PAUSE_MS = 1000,
};

static struct error *read_host_file(struct hosts_options *options, struct pcp_options *source,
                                    const char *path)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    AUTO(buffer_release) struct buffer file = { 0 };
    TRY(file_read(AT_FDCWD, text_equal(path, "-") ? "/dev/stdin" : path, MAX_HOST_FILE_BYTES,
                  &file));
    char *rest = buffer_text(&file);
    if (strlen(rest) != file.size)
        return error_new(ERROR_MALFORMED, "%s is not a list of hosts: save it as UTF-8 text", path);
    rest += text_starts_with(rest, byte_order_mark) ? strlen(byte_order_mark) : 0;
    if (!options->listed)
        options->listed = names_new();
    size_t before = source->hosts.count;
    for (char *line; (line = strsep(&rest, "\r\n"));)
        for (char *word; (word = strsep(&line, " \t")) && *word != '#';)
            if (*word)
                pcp_option(source, 'h',
                           names_text(options->listed, names_intern_text(options->listed, word)));
    if (source->hosts.count == before)
        return error_new(ERROR_MALFORMED, "%s lists no host: give one on each line", path);
    return NULL;
}

struct error *hosts_option(struct hosts_options *options, struct pcp_options *source, int option,
                           const char *value)
{
    if (option == HOSTS_OPTION_FILE)
        return read_host_file(options, source, value);
    if (option == HOSTS_OPTION_BY_HOST) {
        options->by_host = true;
        return NULL;
    }
    uint64_t ns;
    if (!duration_parse(value, NS_PER_SECOND, &ns) || !ns ||
        ns > MAX_PATIENCE_SECONDS * NS_PER_SECOND)
        return error_new(ERROR_USAGE, "--patience takes seconds, above 0 and up to %d",
                         MAX_PATIENCE_SECONDS);
    options->patience_seconds = (double)ns / NS_PER_SECOND;
    return NULL;
}

struct call {
    struct hosts_fleet_task fleet_task;
    struct pcp_options source;
};

static struct error *call_host(const void *context, struct visit *visit)
{
    const struct call *call = context;
    const char *host = visit->member->subject;
    struct pcp_options source = call->source;
    source.hosts.items = &host;
    source.hosts.count = 1;
    AUTO(agent_free) struct agent *agent = NULL;
    TRY(agent_connect(&source, &agent));
    return call->fleet_task.run(call->fleet_task.context, agent, visit);
}

static struct error *enlist(const struct pcp_options *source, struct fleet *fleet)
{
    AUTO(names_free) struct names *seen = names_new();
    ARRAY_EACH (host, &source->hosts) {
        if (!**host)
            return error_new(ERROR_USAGE, "-h is given an empty name");
        if (names_intern_text(seen, *host) > fleet->members.count)
            fleet_add(fleet, pcp_host_name(*host), *host);
    }
    if (!fleet->members.count)
        fleet_add(fleet, xstrdup("local:"), "local:");
    if (fleet->members.count > HOSTS_MAX)
        return error_new(ERROR_LIMIT,
                         "%zu hosts are past the limit of %d at a time: take them in parts, or "
                         "replay their archives",
                         fleet->members.count, HOSTS_MAX);
    return NULL;
}

struct error *hosts_ask(const struct hosts_options *options, const struct pcp_options *source,
                        struct hosts_fleet_task fleet_task, struct fleet *fleet)
{
    TRY(enlist(source, fleet));
    /* Once for all, as the file may be a pipe. */
    AUTO(free) char *token = NULL;
    if (source->token_file)
        TRY(token_file_read(source->token_file, &token));
    struct call call = { fleet_task, *source };
    call.source.token_file = NULL;
    call.source.token = token;
    call.source.is_one_of_many = true;
    return fleet_run(
        fleet, &(struct fleet_task){
                   .run = call_host,
                   .context = &call,
                   .patience_seconds = options->patience_seconds ?: FLEET_DEFAULT_PATIENCE_SECONDS,
                   .can_finish_early = fleet_task.can_finish_early,
               });
}

static void tell_parent(void *visit, const struct listed_job *job, double planned_seconds,
                        int pause_ms)
{
    visit_saw_job(visit, job, planned_seconds, pause_ms);
}

struct error *hosts_wait(struct agent *agent, const char *id, struct visit *visit,
                         struct catalog *catalog, struct listed_job **job)
{
    /* One host's bucket may be out of reach for hours. */
    struct watcher watcher = { tell_parent, visit, LONGEST_PAUSE_MS, .waits_for_upload = false };
    TRY(remote_watch(agent, id, visit->signals, watcher, catalog, job));
    visit_needs_time(visit);
    return NULL;
}
