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

void continuous_take_over(struct continuous *continuous, struct agent_context *context,
                          const struct buffer *saved)
{
    AUTO(block_ring_release) struct block_ring left = { 0 };
    log_warning(SUBJECT, saved_blocks_parse(saved, &left));
    uint64_t now_ns = clock_wall_ns();
    /* Saved event records have these blocks already. Without them, pmlogger may lack the last. */
    bool has_records = context->blocks.oldest;
    ARRAY_EACH (block, &left.blocks) {
        if ((*block)->head.end_ns + context->config->events.age_ns < now_ns)
            continue;
        if (!has_records)
            event_records_block(&context->blocks, *block);
        ARRAY_EACH (entry, &continuous->all)
            if (text_equal(entry->name, (*block)->head.job.name))
                block_ring_share(&entry->ring, *block);
    }
}

void continuous_open(struct continuous *continuous, const struct config *config)
{
    *continuous = (struct continuous){ 0 };
    ARRAY_EACH (text, &config->continuous.requests) {
        AUTO(request_free) struct request *request = request_new();
        log_warning(SUBJECT, continuous_request_parse(request, *text));
        *ARRAY_PUSH(&continuous->all) =
            (struct continuous_request){ *text, .name = take(&request->name) };
    }
}

void continuous_release(struct continuous *continuous, struct buffer *saved)
{
    AUTO(block_ring_release) struct block_ring left = { 0 };
    ARRAY_EACH (entry, &continuous->all) {
        ARRAY_EACH (block, &entry->ring.blocks)
            block_ring_share(&left, *block);
        block_ring_release(&entry->ring);
        free(entry->name);
    }
    free(continuous->all.items);
    saved_blocks_format(&left, saved);
}

struct job *continuous_request_job(const struct continuous_request *entry,
                                   const struct job_table *table)
{
    ARRAY_EACH (job, &table->live)
        if (text_equal((*job)->summary.id, entry->job))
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

static struct error *start(struct continuous_request *entry, struct job_table *table)
{
    AUTO(job_spec_release)
    struct job_spec spec = { .request = request_new(),
                             .arguments.budget = budget_of(table->context->config),
                             .administrator = true,
                             .continuous = &entry->ring };
    TRY(continuous_request_parse(spec.request, entry->text));
    /* An attempt that found no target was listed only to say so. */
    job_table_forget_unstarted(table, entry->job);
    struct job *job = NULL;
    TRY(job_table_add(table, OWNER, &spec, &job));
    memcpy(entry->job, job->summary.id, JOB_ID_BYTES);
    return NULL;
}

static void back_off(struct continuous_request *entry, uint64_t now_ns)
{
    bool steady = now_ns - entry->begun_ns >= STEADY_SECONDS * NS_PER_SECOND;
    uint64_t pause_ns = steady ? 0 : MIN(2 * entry->pause_ns, LONGEST_PAUSE_MS * NS_PER_MS);
    entry->pause_ns = MAX(pause_ns, SHORTEST_PAUSE_MS * NS_PER_MS);
    entry->retry_ns = now_ns + entry->pause_ns;
}

void continuous_tend(struct continuous *continuous, struct job_table *table, bool enabled,
                     uint64_t now_ns, struct wakeup *wakeup)
{
    ARRAY_EACH (entry, &continuous->all) {
        if (entry->running && continuous_request_job(entry, table))
            continue;
        if (entry->running)
            back_off(entry, now_ns);
        entry->running = false;
        if (!enabled || continuous->closed) {
            entry->pause_ns = entry->retry_ns = 0;
            continue;
        }
        if (now_ns >= entry->retry_ns) {
            log_warning(SUBJECT, start(entry, table));
            entry->running = true;
            entry->begun_ns = now_ns;
        }
        /* If that has passed, another turn comes at once, to watch the new job. */
        wakeup_at(wakeup, entry->retry_ns);
    }
}

struct error *continuous_check_name(const struct continuous *continuous, const char *name)
{
    ARRAY_EACH (entry, &continuous->all)
        if (name && text_equal(entry->name, name))
            return error_new(ERROR_USAGE,
                             "name=%s belongs to a continuous request, which restarts by itself: "
                             "choose another name",
                             name);
    return NULL;
}

const struct continuous_request *continuous_find(const struct continuous *continuous,
                                                 const char *word)
{
    ARRAY_EACH (entry, &continuous->all)
        if (text_equal(entry->name, word) || text_equal(entry->job, word))
            return entry;
    return NULL;
}
