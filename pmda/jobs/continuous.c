#include "jobs/continuous.h"

#include "events/event_records.h"
#include "base/clock.h"
#include "base/text.h"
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
static void take_over(struct continuous *continuous, struct site *site)
{
    AUTO(block_ring_release) struct block_ring left = { 0 };
    site_warn(SUBJECT, handover_take(site->config, &left));
    uint64_t now_ns = clock_wall_ns();
    ARRAY_EACH (block, &left.blocks) {
        if ((*block)->head.end_ns + site->config->events.age_ns < now_ns)
            continue;
        announce_block(&site->blocks, *block);
        ARRAY_EACH (standing, &continuous->all)
            if (text_equal(standing->name, (*block)->head.job.name))
                block_ring_share(&standing->ring, *block);
    }
}

void continuous_open(struct continuous *continuous, struct site *site)
{
    *continuous = (struct continuous){ 0 };
    ARRAY_EACH (text, &site->config->continuous.requests) {
        AUTO(request_free) struct request *request = request_new();
        site_warn(SUBJECT, continuous_request_parse(request, *text));
        *ARRAY_PUSH(&continuous->all) = (struct standing){ *text, .name = take(&request->name) };
    }
    take_over(continuous, site);
}

void continuous_release(struct continuous *continuous, const struct site *site)
{
    AUTO(block_ring_release) struct block_ring left = { 0 };
    ARRAY_EACH (standing, &continuous->all) {
        ARRAY_EACH (block, &standing->ring.blocks)
            block_ring_share(&left, *block);
        block_ring_release(&standing->ring);
        free(standing->name);
    }
    free(continuous->all.items);
    if (left.blocks.count)
        site_warn(SUBJECT, handover_leave(site->config, &left));
}

struct job *standing_job(const struct standing *standing, const struct roster *roster)
{
    ARRAY_EACH (job, &roster->live)
        if (text_equal((*job)->summary.id, standing->job))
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

static struct error *start(struct standing *standing, struct roster *roster)
{
    AUTO(order_release)
    struct order order = { .request = request_new(),
                           .arguments.budget = budget_of(roster->site->config),
                           .administrator = true,
                           .continuous = &standing->ring };
    TRY(continuous_request_parse(order.request, standing->text));
    /* An attempt that found no target was listed only to say so. */
    roster_forget_unstarted(roster, standing->job);
    struct job *job = NULL;
    TRY(roster_add(roster, OWNER, &order, &job));
    memcpy(standing->job, job->summary.id, JOB_ID_BYTES);
    return NULL;
}

static void back_off(struct standing *standing, uint64_t now_ns)
{
    bool steady = now_ns - standing->begun_ns >= STEADY_SECONDS * NS_PER_SECOND;
    uint64_t pause_ns = steady ? 0 : MIN(2 * standing->pause_ns, LONGEST_PAUSE_MS * NS_PER_MS);
    standing->pause_ns = MAX(pause_ns, SHORTEST_PAUSE_MS * NS_PER_MS);
    standing->retry_ns = now_ns + standing->pause_ns;
}

void continuous_tend(struct continuous *continuous, struct roster *roster, bool enabled,
                     uint64_t now_ns, struct wakeup *wakeup)
{
    ARRAY_EACH (standing, &continuous->all) {
        if (standing->running && standing_job(standing, roster))
            continue;
        if (standing->running)
            back_off(standing, now_ns);
        standing->running = false;
        if (!enabled || continuous->closed) {
            standing->pause_ns = standing->retry_ns = 0;
            continue;
        }
        if (now_ns >= standing->retry_ns) {
            site_warn(SUBJECT, start(standing, roster));
            standing->running = true;
            standing->begun_ns = now_ns;
        }
        /* If that has passed, another turn comes at once, to watch the new job. */
        wakeup_at(wakeup, standing->retry_ns);
    }
}

const struct standing *continuous_find(const struct continuous *continuous, const char *word)
{
    ARRAY_EACH (standing, &continuous->all)
        if (text_equal(standing->name, word) || text_equal(standing->job, word))
            return standing;
    return NULL;
}
