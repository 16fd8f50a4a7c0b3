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
static void append(struct job_table *job_table, struct job *job)
{
    int64_t seconds = (int64_t)(job_id_time_ns(job->summary.id) / NS_PER_SECOND) - INSTANCE_EPOCH;
    job->instance = MAX(job_table->latest_instance + 1, MIN(seconds, INT_MAX / 4 * 3));
    job_table->latest_instance = job->instance;
    *ARRAY_PUSH(&job_table->jobs) = job;
}

void job_table_open(struct job_table *job_table, struct agent_context *shared)
{
    *job_table = (struct job_table){ .shared = shared };
    summary_list stored = { 0 };
    log_warning(NULL, store_list(&shared->config->store, &stored));
    ARRAY_EACH (summary, &stored) {
        struct job *job = job_from_summary(summary);
        job->upload = spool_add(shared->spool, &job->summary, false);
        append(job_table, job);
    }
    free(stored.items);
}

void job_table_release(struct job_table *job_table)
{
    ARRAY_EACH (job, &job_table->jobs)
        job_free(*job);
    free(job_table->jobs.items);
    free(job_table->live.items);
}

size_t job_table_count_waiting(const struct job_table *job_table)
{
    size_t count = 0;
    ARRAY_EACH (job, &job_table->live)
        count += job_is_waiting(*job);
    return count;
}

struct error *job_table_add(struct job_table *job_table, const char *owner, struct job_spec *spec,
                            struct job **out)
{
    const struct config *config = job_table->shared->config;
    struct claimant claimant = { owner, spec->administrator };
    bool now = spec->continuous || slots_may_run(&job_table->live, config, claimant);
    if (!now)
        TRY(slots_check_queue(&job_table->live, config, claimant));

    /* Ids keep their order within a millisecond, but follow a clock that is set back. */
    uint64_t id_ns = clock_wall_ns();
    if (id_ns + NS_PER_SECOND > job_table->latest_id_ns)
        id_ns = MAX(id_ns, job_table->latest_id_ns + NS_PER_MS);
    job_table->latest_id_ns = id_ns;
    char id[JOB_ID_BYTES];
    job_id_make(id_ns, id);

    *out = job_new(id, owner, spec);
    append(job_table, *out);
    *ARRAY_PUSH(&job_table->live) = *out;
    if (now)
        job_start(*out, job_table->shared);
    else if (job_table_count_waiting(job_table) <= MAX_PREPARED_JOBS)
        job_prepare(*out, job_table->shared);
    return NULL;
}

static void free_expired(struct job_table *job_table)
{
    size_t kept = 0;
    ARRAY_EACH (job, &job_table->jobs) {
        if ((*job)->expired)
            job_free(*job);
        else
            job_table->jobs.items[kept++] = *job;
    }
    job_table->jobs.count = kept;
}

void job_table_forget_unstarted(struct job_table *job_table, const char *id)
{
    ARRAY_EACH (job, &job_table->jobs)
        (*job)->expired =
            !(*job)->run && !(*job)->summary.started_ns && text_equal((*job)->summary.id, id);
    free_expired(job_table);
}

struct error *job_table_find(const struct job_table *job_table, const char *wanted,
                             const struct rights *rights, struct job **out)
{
    *out = NULL;
    bool latest = text_equal(wanted, "latest");
    ARRAY_EACH (job, &job_table->jobs) {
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

struct job *job_table_instance(const struct job_table *job_table, int instance)
{
    if (!job_table->jobs.count)
        return NULL;
    struct job **found = bsearch(&instance, job_table->jobs.items, job_table->jobs.count,
                                 sizeof(*job_table->jobs.items), compare_instance);
    return found ? *found : NULL;
}

void job_table_stop_all(struct job_table *job_table, const char *failure)
{
    ARRAY_EACH (job, &job_table->live)
        job_stop(*job, job_table->shared, failure);
}

uint64_t job_table_stored_bytes(const struct job_table *job_table)
{
    uint64_t bytes = 0;
    ARRAY_EACH (job, &job_table->jobs)
        bytes += (*job)->summary.stored_bytes;
    return bytes;
}

static void remove_expired_files(const struct job_table *job_table)
{
    const char *ids[REMOVALS_PER_PUBLISHER + 1];
    size_t count = 0;
    for (size_t i = 0; i < job_table->jobs.count; i++) {
        const struct job *job = job_table->jobs.items[i];
        if (job->expired && !job->dry_run)
            ids[count++] = job->summary.id;
        if (count == REMOVALS_PER_PUBLISHER || (count && i + 1 == job_table->jobs.count)) {
            ids[count] = NULL;
            publisher_process_remove(job_table->shared, ids);
            count = 0;
        }
    }
}

static void prune(struct job_table *job_table, uint64_t now_ns)
{
    uint64_t wait_ns = retention_mark(&job_table->jobs, job_table->shared->config, clock_wall_ns());
    job_table->prune_at_ns = wait_ns == NEVER ? NEVER : now_ns + wait_ns;
    remove_expired_files(job_table);
    free_expired(job_table);
}

/* Returns whether any has ended. */
static bool tend_live(struct job_table *job_table, uint64_t now_ns, struct wakeup *wakeup)
{
    size_t kept = 0, before = job_table->live.count;
    ARRAY_EACH (job, &job_table->live) {
        if (!job_tend(*job, job_table->shared, now_ns, wakeup))
            job_table->live.items[kept++] = *job;
        else if ((*job)->summary.state == JOB_DONE)
            job_table->done++;
        else
            job_table->failed++;
    }
    job_table->live.count = kept;
    return kept < before;
}

void job_table_tend(struct job_table *job_table, uint64_t now_ns, struct wakeup *wakeup)
{
    if (tend_live(job_table, now_ns, wakeup)) {
        for (struct job *job; (job = slots_next(&job_table->live, job_table->shared->config));)
            job_start(job, job_table->shared);
        job_table->prune_at_ns = now_ns;
        /* Another turn at once, to watch the jobs that have just started. */
        wakeup_at(wakeup, now_ns);
    }
    if (spool_tend(job_table->shared->spool, now_ns, wakeup) || now_ns >= job_table->prune_at_ns)
        prune(job_table, now_ns);
    wakeup_at(wakeup, job_table->prune_at_ns);
}
