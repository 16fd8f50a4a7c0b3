#include "context/agent_context.h"

#include "base/file.h"
#include "base/text.h"
#include "collector/shared_budget.h"
#include "events/saved_events.h"
#include "s3/upload_attempt.h"
#include "store/publication.h"
#include "upload/credential_source.h"
#include "upload/spool.h"

#include <sys/param.h>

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

static struct saved_events saved_events_of(struct agent_context *context)
{
    return (struct saved_events){ context->config->state_dir,
                                  { &context->samples, &context->jobs, &context->blocks } };
}

struct error *agent_context_open(struct agent_context *context, struct config *config,
                                 unsigned domain)
{
    /* Separate logs, so that a flood of stacks cannot push out the records of their jobs. */
    struct event_log log = { domain, config->events.bytes, .max_age_ns = config->events.age_ns };
    *context = (struct agent_context){
        .config = config, .shared_budget = -1, .lock = -1, .samples = log, .jobs = log
    };
    context->blocks = log;
    context->jobs.max_bytes = MAX(log.max_bytes / 4, 2 * METRIC_CHUNK_BYTES);
    log_warning(NULL, saved_events_lock(config->state_dir, &context->lock));
    struct saved_events saved = saved_events_of(context);
    log_warning(NULL, saved_events_take(&saved));
    context->failed_jobs =
        (struct store){ &directory_store, .directory = xasprintf("%s/failed", config->state_dir) };

    uint64_t cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    TRY(shared_budget_new(
        (struct allotment){ config->jobs.cpu_ppm * cpus, config->jobs.memory_bytes },
        &context->shared_budget));

    AUTO(free) char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return error_errno("cannot find the agent's own program through /proc");
    int length = text_basename(self) - self;
    context->publisher = xasprintf("%.*s" PUBLISHER_PROGRAM, length, self);
    context->collector = config->collector.program
                             ? xstrdup(config->collector.program)
                             : xasprintf("%.*sflamegraph-helper", length, self);

    log_warning(NULL, config->store.type->prepare(&config->store));
    log_warning(NULL, prepare_debuginfod_cache(config));
    AUTO(free) char *uploader = xasprintf("%.*s" UPLOADER_PROGRAM, length, self);
    if (config->store.type->is_spool)
        TRY(spool_open(config, &context->jobs, uploader, &context->spool));
    credential_source_clear_environment();
    AUTO(free) char *logger = xasprintf("%.*sflamegraph-logger", length, self);
    logger_process_open(&context->logger, config, logger);
    return NULL;
}

void agent_context_release(struct agent_context *context)
{
    struct saved_events saved = saved_events_of(context);
    logger_process_close(&context->logger);
    log_warning(NULL, saved_events_leave(&saved));
    close_at_scope_end(&context->lock);
    close_at_scope_end(&context->shared_budget);
    free((char *)context->failed_jobs.directory);
    spool_free(context->spool);
    event_log_release(&context->samples);
    event_log_release(&context->jobs);
    event_log_release(&context->blocks);
    event_log_release(&context->pending);
    free(context->collector);
    free(context->publisher);
    config_free(context->config);
}
