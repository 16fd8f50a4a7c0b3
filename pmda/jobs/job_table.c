#include "jobs/job_table.h"

#include "base/clock.h"
#include "base/text.h"
#include "jobs/publisher_process.h"
#include "jobs/retention.h"
#include "jobs/slots.h"
#include "upload/spool.h"

#include <limits.h>
#include <sys/param.h>

enum {
    REMOVALS_PER_PUBLISHER = 1000,
    MAX_PREPARED_JOBS = 64, /* each takes two idle processes */
    INSTANCE_EPOCH = 1700000000,
};

/* An archive names an instance once, so a number must not come back for another job after a
 * restart: they follow the clock's seconds. */
static void append(struct roster *roster, struct job *job)
{
    int64_t seconds = (int64_t)(job_id_time_ns(job->summary.id) / NS_PER_SECOND) - INSTANCE_EPOCH;
    job->instance = MAX(roster->latest_instance + 1, MIN(seconds, INT_MAX / 4 * 3));
    roster->latest_instance = job->instance;
    *ARRAY_PUSH(&roster->jobs) = job;
}

void roster_open(struct roster *roster, struct site *site)
{
    *roster = (struct roster){ .site = site };
    summary_list stored = { 0 };
    site_warn(NULL, store_list(&site->config->store, &stored));
    ARRAY_EACH (summary, &stored) {
        struct job *job = job_from_summary(summary);
        job->upload = spool_add(site->spool, &job->summary, false);
        append(roster, job);
    }
    free(stored.items);
}

void roster_release(struct roster *roster)
{
    ARRAY_EACH (job, &roster->jobs)
        job_free(*job);
    free(roster->jobs.items);
    free(roster->live.items);
}

size_t roster_count_waiting(const struct roster *roster)
{
    size_t count = 0;
    ARRAY_EACH (job, &roster->live)
        count += job_is_waiting(*job);
    return count;
}

struct error *roster_add(struct roster *roster, const char *owner, struct order *order,
                         struct job **out)
{
    const struct config *config = roster->site->config;
    struct claimant claimant = { owner, order->administrator };
    bool now = order->continuous || slots_may_run(&roster->live, config, claimant);
    if (!now)
        TRY(slots_check_queue(&roster->live, config, claimant));

    /* Ids keep their order within a millisecond, but follow a clock that is set back. */
    uint64_t id_ns = clock_wall_ns();
    if (id_ns + NS_PER_SECOND > roster->latest_id_ns)
        id_ns = MAX(id_ns, roster->latest_id_ns + NS_PER_MS);
    roster->latest_id_ns = id_ns;
    char id[JOB_ID_BYTES];
    job_id_make(id_ns, id);

    *out = job_new(id, owner, order);
    append(roster, *out);
    *ARRAY_PUSH(&roster->live) = *out;
    if (now)
        job_start(*out, roster->site);
    else if (roster_count_waiting(roster) <= MAX_PREPARED_JOBS)
        job_prepare(*out, roster->site);
    return NULL;
}

static void free_expired(struct roster *roster)
{
    size_t kept = 0;
    ARRAY_EACH (job, &roster->jobs) {
        if ((*job)->expired)
            job_free(*job);
        else
            roster->jobs.items[kept++] = *job;
    }
    roster->jobs.count = kept;
}

void roster_forget_unstarted(struct roster *roster, const char *id)
{
    ARRAY_EACH (job, &roster->jobs)
        (*job)->expired =
            !(*job)->run && !(*job)->summary.started_ns && text_equal((*job)->summary.id, id);
    free_expired(roster);
}

struct error *roster_find(const struct roster *roster, const char *wanted,
                          const struct rights *rights, struct job **out)
{
    *out = NULL;
    bool latest = text_equal(wanted, "latest");
    ARRAY_EACH (job, &roster->jobs) {
        const struct summary *summary = &(*job)->summary;
        bool visible = rights_may_see(rights, summary->owner);
        if (text_equal(summary->id, wanted)) {
            *out = *job;
            return visible ? NULL
                           : error_new(ERROR_DENIED, "no permission: job %s is another user's",
                                       summary->id);
        }
        if (visible && !(*job)->dry_run &&
            (latest || (summary->name && text_equal(summary->name, wanted))))
            *out = *job;
    }
    return *out ? NULL
                : error_new(ERROR_NOT_FOUND,
                            "no such job: '%.128s'; list them with 'pmflamegraph jobs'", wanted);
}

static int compare_instance(const void *instance, const void *job)
{
    int wanted = *(const int *)instance, actual = (*(struct job *const *)job)->instance;
    return (wanted > actual) - (wanted < actual);
}

struct job *roster_instance(const struct roster *roster, int instance)
{
    if (!roster->jobs.count)
        return NULL;
    struct job **found = bsearch(&instance, roster->jobs.items, roster->jobs.count,
                                 sizeof(*roster->jobs.items), compare_instance);
    return found ? *found : NULL;
}

void roster_stop_all(struct roster *roster, const char *failure)
{
    ARRAY_EACH (job, &roster->live)
        job_stop(*job, roster->site, failure);
}

uint64_t roster_stored_bytes(const struct roster *roster)
{
    uint64_t bytes = 0;
    ARRAY_EACH (job, &roster->jobs)
        bytes += (*job)->summary.stored_bytes;
    return bytes;
}

static void remove_expired_files(const struct roster *roster)
{
    const char *ids[REMOVALS_PER_PUBLISHER + 1];
    size_t count = 0;
    for (size_t i = 0; i < roster->jobs.count; i++) {
        const struct job *job = roster->jobs.items[i];
        if (job->expired && !job->dry_run)
            ids[count++] = job->summary.id;
        if (count == REMOVALS_PER_PUBLISHER || (count && i + 1 == roster->jobs.count)) {
            ids[count] = NULL;
            publishing_remove(roster->site, ids);
            count = 0;
        }
    }
}

static void prune(struct roster *roster, uint64_t now_ns)
{
    uint64_t wait_ns = retention_mark(&roster->jobs, roster->site->config, clock_wall_ns());
    roster->prune_at_ns = wait_ns == NEVER ? NEVER : now_ns + wait_ns;
    remove_expired_files(roster);
    free_expired(roster);
}

/* Returns whether any has ended. */
static bool tend_live(struct roster *roster, uint64_t now_ns, struct wakeup *wakeup)
{
    size_t kept = 0, before = roster->live.count;
    ARRAY_EACH (job, &roster->live) {
        if (!job_tend(*job, roster->site, now_ns, wakeup))
            roster->live.items[kept++] = *job;
        else if ((*job)->summary.state == JOB_DONE)
            roster->done++;
        else
            roster->failed++;
    }
    roster->live.count = kept;
    return kept < before;
}

void roster_tend(struct roster *roster, uint64_t now_ns, struct wakeup *wakeup)
{
    if (tend_live(roster, now_ns, wakeup)) {
        for (struct job *job; (job = slots_next(&roster->live, roster->site->config));)
            job_start(job, roster->site);
        roster->prune_at_ns = now_ns;
        /* Another turn at once, to watch the jobs that have just started. */
        wakeup_at(wakeup, now_ns);
    }
    if (spool_tend(roster->site->spool, now_ns, wakeup) || now_ns >= roster->prune_at_ns)
        prune(roster, now_ns);
    wakeup_at(wakeup, roster->prune_at_ns);
}
