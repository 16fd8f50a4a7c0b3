#include "context/agent_context.h"

#include "base/file.h"
#include "base/text.h"
#include "collector/shared_budget.h"
#include "upload/credential_source.h"
#include "s3/upload_attempt.h"
#include "upload/spool.h"
#include "store/publication.h"

#include <stdarg.h>
#include <sys/param.h>
#include <syslog.h>

void site_log(int priority, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    AUTO(buffer_release) struct buffer line = { 0 };
    text_add_printable(&line, text);
    pmNotifyErr(priority, "%s", buffer_text(&line));
}

void site_warn(const char *subject, struct error *err)
{
    if (err)
        site_log(LOG_WARNING, "%s%s%s", subject ?: "", subject ? ": " : "", err->message);
    error_free(err);
}

static struct error *prepare_debuginfod_cache(const struct config *config)
{
    const char *cache = config->debuginfod.cache;
    if (!config->debuginfod.urls || access(cache, F_OK) == 0)
        return NULL;
    TRY(file_make_directory(cache, 0700));
    struct identity user;
    TRY(identity_unprivileged(config->collector.user, &user));
    return lchown(cache, user.uid, user.gid) < 0 ? error_errno("cannot hand over %s", cache) : NULL;
}

struct error *site_open(struct site *site, struct config *config, unsigned domain)
{
    /* Separate logs, so that a flood of stacks cannot push out the records of their jobs. */
    struct event_log log = { domain, config->events.bytes, .max_age_ns = config->events.age_ns };
    *site = (struct site){ .config = config, .ledger = -1, .samples = log, .jobs = log };
    site->blocks = log;
    site->jobs.max_bytes = MAX(log.max_bytes / 4, 2 * METRIC_CHUNK_BYTES);

    uint64_t cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    TRY(ledger_new((struct allotment){ config->jobs.cpu_ppm * cpus, config->jobs.memory_bytes },
                   &site->ledger));

    AUTO(free) char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return error_errno("cannot find the agent's own program through /proc");
    int length = text_basename(self) - self;
    site->publisher = xasprintf("%.*s" PUBLISHER_PROGRAM, length, self);
    site->collector = config->collector.program ? xstrdup(config->collector.program)
                                                : xasprintf("%.*sflamegraph-helper", length, self);

    site_warn(NULL, config->store.type->prepare(&config->store));
    site_warn(NULL, prepare_debuginfod_cache(config));
    AUTO(free) char *uploader = xasprintf("%.*s" UPLOADER_PROGRAM, length, self);
    if (config->store.type->is_spool)
        TRY(spool_open(site, uploader, &site->spool));
    keyring_clear_environment();
    return NULL;
}

void site_release(struct site *site)
{
    close_at_scope_end(&site->ledger);
    spool_free(site->spool);
    event_log_release(&site->samples);
    event_log_release(&site->jobs);
    event_log_release(&site->blocks);
    event_log_release(&site->pending);
    free(site->collector);
    free(site->publisher);
    config_free(site->config);
}
