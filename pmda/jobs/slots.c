#include "jobs/slots.h"

#include "base/text.h"

#include <sys/param.h>

struct slot_use {
    size_t all, own; /* root and the agent's user count as one owner */
};

static struct claimant claimant_of(const struct job *job)
{
    return (struct claimant){ job->summary.owner, job_is_administrators(job) };
}

static struct slot_use count(const job_list *live, bool waiting, struct claimant claimant)
{
    struct slot_use use = { 0 };
    ARRAY_EACH (job, live) {
        if (job_is_waiting(*job) != waiting || job_is_continuous(*job))
            continue;
        struct claimant holder = claimant_of(*job);
        use.all++;
        use.own += claimant.administrator ? holder.administrator
                                          : text_equal(holder.owner, claimant.owner);
    }
    return use;
}

static uint64_t share_of(uint64_t limit, const struct config *config)
{
    return howmany(limit * config->jobs.owner_ppm, 1000000);
}

bool slots_may_run(const job_list *live, const struct config *config, struct claimant claimant)
{
    struct slot_use running = count(live, false, claimant);
    uint64_t limit = config->jobs.running;
    return claimant.administrator ? running.own < limit
                                  : running.all < limit && running.own < share_of(limit, config);
}

struct error *slots_check_queue(const job_list *live, const struct config *config,
                                struct claimant claimant)
{
    struct slot_use waiting = count(live, true, claimant);
    uint64_t limit = config->jobs.queued;
    if (claimant.administrator ? waiting.own < limit
                               : waiting.all < limit && waiting.own < share_of(limit, config))
        return NULL;
    struct slot_use running = count(live, false, claimant);
    return error_new(ERROR_BUSY,
                     "the queue is full: %zu running and %zu waiting, of which %zu and %zu are "
                     "yours; try again later, stop a job, or raise the limits under [jobs] in "
                     "flamegraph.conf",
                     running.all, waiting.all, running.own, waiting.own);
}

struct job *slots_next(const job_list *live, const struct config *config)
{
    struct job *next = NULL;
    size_t fewest = SIZE_MAX;
    ARRAY_EACH (job, live) {
        if (!job_is_waiting(*job) || !slots_may_run(live, config, claimant_of(*job)))
            continue;
        size_t own = count(live, false, claimant_of(*job)).own;
        if (!own)
            return *job;
        if (own < fewest) {
            next = *job;
            fewest = own;
        }
    }
    return next;
}
