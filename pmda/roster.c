#include "roster.h"

#include "base/clock.h"
#include "base/text.h"
#include "publishing.h"

#include <limits.h>
#include <sys/param.h>
#include <syslog.h>

enum {
    KEPT_DRY_RUNS = 64,
    REMOVALS_PER_PUBLISHER = 1000,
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
    AUTO(error_free) struct error *err = store_list(&site->config->store, &stored);
    if (err)
        site_log(LOG_WARNING, "%s", err->message);
    ARRAY_EACH (summary, &stored)
        append(roster, job_from_summary(summary));
    free(stored.items);
}

void roster_release(struct roster *roster)
{
    ARRAY_EACH (job, &roster->jobs)
        job_free(*job);
    free(roster->jobs.items);
    free(roster->live.items);
}

static size_t count_live(const struct roster *roster, bool waiting, bool administrators_only)
{
    size_t count = 0;
    ARRAY_EACH (job, &roster->live)
        count += job_is_waiting(*job) == waiting &&
                 (!administrators_only || job_is_administrators(*job));
    return count;
}

size_t roster_count_waiting(const struct roster *roster)
{
    return count_live(roster, true, false);
}

/* Others cannot lock root out: if they hold every slot, there is one more. */
static bool has_slot(const struct roster *roster, bool administrator)
{
    return count_live(roster, false, false) < roster->site->config->jobs.running ||
           (administrator && !count_live(roster, false, true));
}

struct error *roster_add(struct roster *roster, const char *owner, struct order *order,
                         struct job **out)
{
    const struct config *config = roster->site->config;
    bool now = has_slot(roster, order->administrator);
    if (!now && count_live(roster, true, order->administrator) >= config->jobs.queued)
        return error_new(ERROR_BUSY,
                         "the queue is full: %zu running and %zu waiting; try again later, stop a "
                         "job, or raise the limits in flamegraph.conf",
                         count_live(roster, false, false), roster_count_waiting(roster));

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
    return NULL;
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

static uint64_t end_of(const struct job *job)
{
    return job->summary.ended_ns ? job->summary.ended_ns : job_id_time_ns(job->summary.id);
}

static int latest_end_first(const void *a, const void *b)
{
    uint64_t first = end_of(*(struct job *const *)a), second = end_of(*(struct job *const *)b);
    return (first < second) - (first > second);
}

/* Marks the jobs that are past a limit, and returns how long it is until the next one will be. */
static uint64_t mark_expired(struct roster *roster)
{
    const struct config *config = roster->site->config;
    AUTO(free) struct job **ended = xcalloc(roster->jobs.count + 1, sizeof(*ended));
    size_t count = 0;
    ARRAY_EACH (job, &roster->jobs)
        if (!(*job)->run)
            ended[count++] = *job;
    qsort(ended, count, sizeof(*ended), latest_end_first);

    uint64_t wall_ns = clock_wall_ns(), soonest_ns = NEVER, bytes = 0, jobs = 0, dry_runs = 0;
    for (size_t i = 0; i < count; i++) {
        struct job *job = ended[i];
        uint64_t age_ns = wall_ns - MIN(wall_ns, end_of(job));
        /* The latest graph stays even if it alone is too large: its url has just been given out. */
        bool too_large = bytes && bytes + job->summary.stored_bytes > config->keep.bytes;
        bytes += job->summary.stored_bytes;
        job->expired =
            age_ns >= config->keep.age_ns ||
            (job->dry_run ? ++dry_runs > KEPT_DRY_RUNS : ++jobs > config->keep.jobs || too_large);
        if (!job->expired)
            soonest_ns = MIN(soonest_ns, config->keep.age_ns - age_ns);
    }
    return soonest_ns;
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
    uint64_t wait_ns = mark_expired(roster);
    roster->prune_at_ns = wait_ns == NEVER ? NEVER : now_ns + wait_ns;
    remove_expired_files(roster);
    size_t kept = 0;
    ARRAY_EACH (job, &roster->jobs) {
        if ((*job)->expired)
            job_free(*job);
        else
            roster->jobs.items[kept++] = *job;
    }
    roster->jobs.count = kept;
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
        ARRAY_EACH (job, &roster->live)
            if (job_is_waiting(*job) && has_slot(roster, job_is_administrators(*job)))
                job_start(*job, roster->site);
        roster->prune_at_ns = now_ns;
        /* Another turn at once, to watch the jobs that have just started. */
        wakeup_at(wakeup, now_ns);
    }
    if (now_ns >= roster->prune_at_ns)
        prune(roster, now_ns);
    wakeup_at(wakeup, roster->prune_at_ns);
}
