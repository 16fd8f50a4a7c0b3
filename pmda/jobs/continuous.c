#include "jobs/continuous.h"

#include "base/clock.h"
#include "base/text.h"
#include "events/event_records.h"
#include "events/saved_blocks.h"

#include <sys/param.h>

#define OWNER OWNER_UID_PREFIX "0"
#define SUBJECT "continuous requests"

enum {
    SHORTEST_PAUSE_MS = 250,
    LONGEST_PAUSE_MS = 30000,
    /* A job that lasted this long is no sign of trouble. */
    STEADY_SECONDS = 60,
};

/* Readers get them again: pmlogger cannot have had the last, and replay drops the repeats. */
static void take_over(struct continuous *continuous, struct agent_context *shared)
{
    AUTO(block_ring_release) struct block_ring left = { 0 };
    log_warning(SUBJECT, saved_blocks_take(shared->config, &left));
    uint64_t now_ns = clock_wall_ns();
    ARRAY_EACH (block, &left.blocks) {
        if ((*block)->head.end_ns + shared->config->events.age_ns < now_ns)
            continue;
        event_records_block(&shared->blocks, *block);
        ARRAY_EACH (continuous_request, &continuous->all)
            if (text_equal(continuous_request->name, (*block)->head.job.name))
                block_ring_share(&continuous_request->ring, *block);
    }
}

void continuous_open(struct continuous *continuous, struct agent_context *shared)
{
    *continuous = (struct continuous){ 0 };
    ARRAY_EACH (text, &shared->config->continuous.requests) {
        AUTO(request_free) struct request *request = request_new();
        log_warning(SUBJECT, continuous_request_parse(request, *text));
        *ARRAY_PUSH(&continuous->all) =
            (struct continuous_request){ *text, .name = take(&request->name) };
    }
    take_over(continuous, shared);
}

void continuous_release(struct continuous *continuous, const struct agent_context *shared)
{
    AUTO(block_ring_release) struct block_ring left = { 0 };
    ARRAY_EACH (continuous_request, &continuous->all) {
        ARRAY_EACH (block, &continuous_request->ring.blocks)
            block_ring_share(&left, *block);
        block_ring_release(&continuous_request->ring);
        free(continuous_request->name);
    }
    free(continuous->all.items);
    if (left.blocks.count)
        log_warning(SUBJECT, saved_blocks_leave(shared->config, &left));
}

struct job *continuous_request_job(const struct continuous_request *continuous_request,
                                   const struct job_table *job_table)
{
    ARRAY_EACH (job, &job_table->live)
        if (text_equal((*job)->summary.id, continuous_request->job))
            return *job;
    return NULL;
}

/* The requests share the budget equally. */
static struct collector_budget budget_of(const struct config *config)
{
    uint64_t requests = config->continuous.requests.count;
    uint64_t cpu_us = config->continuous.cpu_ppm * MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    return (struct collector_budget){ MAX(cpu_us / requests, 1),
                                      config->continuous.memory_bytes / requests,
                                      .renewable = true };
}

static struct error *start(struct continuous_request *continuous_request,
                           struct job_table *job_table)
{
    AUTO(job_spec_release)
    struct job_spec spec = { .request = request_new(),
                             .arguments.budget = budget_of(job_table->shared->config),
                             .administrator = true,
                             .continuous = &continuous_request->ring };
    TRY(continuous_request_parse(spec.request, continuous_request->text));
    /* An attempt that found no target was listed only to say so. */
    job_table_forget_unstarted(job_table, continuous_request->job);
    struct job *job = NULL;
    TRY(job_table_add(job_table, OWNER, &spec, &job));
    memcpy(continuous_request->job, job->summary.id, JOB_ID_BYTES);
    return NULL;
}

static void back_off(struct continuous_request *continuous_request, uint64_t now_ns)
{
    bool steady = now_ns - continuous_request->begun_ns >= STEADY_SECONDS * NS_PER_SECOND;
    uint64_t pause_ns =
        steady ? 0 : MIN(2 * continuous_request->pause_ns, LONGEST_PAUSE_MS * NS_PER_MS);
    continuous_request->pause_ns = MAX(pause_ns, SHORTEST_PAUSE_MS * NS_PER_MS);
    continuous_request->retry_ns = now_ns + continuous_request->pause_ns;
}

void continuous_tend(struct continuous *continuous, struct job_table *job_table, bool enabled,
                     uint64_t now_ns, struct wakeup *wakeup)
{
    ARRAY_EACH (continuous_request, &continuous->all) {
        if (continuous_request->running && continuous_request_job(continuous_request, job_table))
            continue;
        if (continuous_request->running)
            back_off(continuous_request, now_ns);
        continuous_request->running = false;
        if (!enabled || continuous->closed) {
            continuous_request->pause_ns = continuous_request->retry_ns = 0;
            continue;
        }
        if (now_ns >= continuous_request->retry_ns) {
            log_warning(SUBJECT, start(continuous_request, job_table));
            continuous_request->running = true;
            continuous_request->begun_ns = now_ns;
        }
        /* If that has passed, another turn comes at once, to watch the new job. */
        wakeup_at(wakeup, continuous_request->retry_ns);
    }
}

const struct continuous_request *continuous_find(const struct continuous *continuous,
                                                 const char *word)
{
    ARRAY_EACH (continuous_request, &continuous->all)
        if (text_equal(continuous_request->name, word) || text_equal(continuous_request->job, word))
            return continuous_request;
    return NULL;
}
