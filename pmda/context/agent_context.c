#include "context/agent_context.h"

#include "collector/shared_budget.h"
#include "events/saved_events.h"
#include "upload/credential_source.h"
#include "upload/spool.h"

#include <sys/param.h>

static struct saved_events saved_events_of(struct agent_context *context)
{
    return (struct saved_events){ { &context->samples, &context->jobs, &context->blocks } };
}

struct error *agent_context_open(struct agent_context *context, struct config *config,
                                 unsigned domain)
{
    /* Separate logs, so that a flood of stacks cannot push out the records of their jobs. */
    struct event_log log = { domain, config->events.bytes, .max_age_ns = config->events.age_ns };
    *context = (struct agent_context){
        .config = config, .shared_budget = -1, .samples = log, .jobs = log
    };
    context->blocks = log;
    context->jobs.max_bytes = MAX(log.max_bytes / 4, 2 * METRIC_CHUNK_BYTES);
    context->failed_jobs =
        (struct store){ &directory_store, .directory = xasprintf("%s/failed", config->state_dir) };

    uint64_t cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    TRY(shared_budget_new(
        (struct allotment){ config->jobs.cpu_ppm * cpus, config->jobs.memory_bytes },
        &context->shared_budget));

    if (config->store.type->is_spool)
        TRY(spool_open(config, &context->jobs, &context->spool));
    credential_source_clear_environment();
    return NULL;
}

void agent_context_take_over(struct agent_context *context, const struct buffer *saved)
{
    struct saved_events logs = saved_events_of(context);
    log_warning(context->config->state_dir, saved_events_parse(&logs, saved));
}

void agent_context_release(struct agent_context *context, struct buffer *saved)
{
    struct saved_events logs = saved_events_of(context);
    logger_process_close(&context->logger);
    saved_events_format(&logs, saved);
    close_at_scope_end(&context->shared_budget);
    free((char *)context->failed_jobs.directory);
    spool_free(context->spool);
    event_log_release(&context->samples);
    event_log_release(&context->jobs);
    event_log_release(&context->blocks);
    event_log_release(&context->pending);
}
