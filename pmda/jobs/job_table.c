#include "jobs/job_table.h"

#include "base/clock.h"
#include "base/text.h"
#include "jobs/retention.h"
#include "jobs/slots.h"
#include "jobs/stored_jobs.h"
#include "loop/log.h"
#include "upload/spool.h"

#include <limits.h>
#include <sys/param.h>

enum {
    MAX_PREPARED_JOBS = 64, /* each takes two idle processes */
    INSTANCE_EPOCH = 1700000000,
    LISTING_MS = 1500,
};

/* An archive names an instance once, so a number must not come back for another job after a
 * restart: they follow the clock's seconds. */
static int instance_after(int previous, const struct job *job)
{
    int64_t seconds = (int64_t)(job_id_time_ns(job->summary.id) / NS_PER_SECOND) - INSTANCE_EPOCH;
    return MAX(previous + 1, MIN(seconds, INT_MAX / 4 * 3));
}

static void append(struct job_table *table, struct job *job)
{
    job->instance = table->latest_instance = instance_after(table->latest_instance, job);
    table->first_instance = table->first_instance ?: job->instance;
    *ARRAY_PUSH(&table->jobs) = job;
}

static int by_instance(const void *a, const void *b)
{
    int first = (*(struct job *const *)a)->instance, second = (*(struct job *const *)b)->instance;
    return (first > second) - (first < second);
}

/* Jobs may have been started before the store answered. The stored ones go before those, as far as
 * their numbers are free. */
static void take_listing(struct job_table *table)
{
    job_list stored = stored_jobs_take(table->context, take(&table->listing), &table->jobs);
    int previous = 0, first_taken = table->first_instance;
    ARRAY_EACH (job, &stored) {
        previous = (*job)->instance = instance_after(previous, *job);
        (*job)->is_older = first_taken && previous >= first_taken;
        if (previous < first_taken)
            *ARRAY_PUSH(&table->jobs) = *job;
        else
            append(table, *job);
    }
    if (table->jobs.count)
        qsort(table->jobs.items, table->jobs.count, sizeof(*table->jobs.items), by_instance);
    free(stored.items);
    table->prune_at_ns = 0;
}

void job_table_open(struct job_table *table, struct agent_context *context, pid_t takeover)
{
    *table = (struct job_table){ .context = context,
                                 .listing = stored_jobs_start_listing(context, takeover) };
    if (task_await(table->listing, LISTING_MS))
        take_listing(table);
    else
        log_line(LOG_WARNING, "the store %s is slow to answer: its jobs will be listed when it has",
                 context->config->store.directory);
}

void job_table_release(struct job_table *table)
{
    if (table->listing && task_is_done(table->listing, NULL))
        take_listing(table);
    task_end(table->listing);
    ARRAY_EACH (job, &table->live)
        job_abandon(*job, table->context);
    ARRAY_EACH (job, &table->jobs)
        job_free(*job);
    free(table->jobs.items);
    free(table->live.items);
}

size_t job_table_count_waiting(const struct job_table *table)
{
    size_t count = 0;
    ARRAY_EACH (job, &table->live)
        count += job_is_waiting(*job);
    return count;
}

struct error *job_table_add(struct job_table *table, const char *owner, struct job_spec *spec,
                            struct job **out)
{
    const struct config *config = table->context->config;
    struct claimant claimant = { owner, spec->administrator };
    bool now = spec->continuous || slots_may_run(&table->live, config, claimant);
    if (!now)
        TRY(slots_check_queue(&table->live, config, claimant));

    /* Ids keep their order within a millisecond, but follow a clock that is set back. */
    uint64_t id_ns = clock_wall_ns();
    if (id_ns + NS_PER_SECOND > table->latest_id_ns)
        id_ns = MAX(id_ns, table->latest_id_ns + NS_PER_MS);
    table->latest_id_ns = id_ns;
    char id[JOB_ID_BYTES];
    job_id_make(id_ns, id);

    *out = job_new(id, owner, spec);
    append(table, *out);
    *ARRAY_PUSH(&table->live) = *out;
    if (now)
        job_start(*out, table->context);
    else if (job_table_count_waiting(table) <= MAX_PREPARED_JOBS)
        job_prepare(*out, table->context);
    return NULL;
}

static void free_expired(struct job_table *table)
{
    size_t kept = 0;
    ARRAY_EACH (job, &table->jobs) {
        if ((*job)->expired)
            job_free(*job);
        else
            table->jobs.items[kept++] = *job;
    }
    table->jobs.count = kept;
}

void job_table_forget_unstarted(struct job_table *table, const char *id)
{
    ARRAY_EACH (job, &table->jobs)
        (*job)->expired =
            !(*job)->run && !(*job)->summary.started_ns && text_equal((*job)->summary.id, id);
    free_expired(table);
}

struct error *job_table_find(const struct job_table *table, const char *wanted,
                             const struct rights *rights, struct job **out)
{
    *out = NULL;
    bool latest = text_equal(wanted, "latest");
    ARRAY_EACH (job, &table->jobs) {
        const struct summary *summary = &(*job)->summary;
        bool visible = rights_may_see(rights, summary->owner);
        if (text_equal(summary->id, wanted)) {
            *out = *job;
            return visible ? NULL
                           : error_new(ERROR_DENIED, "no permission: job %s is another user's",
                                       summary->id);
        }
        if (visible && !(*job)->dry_run && !(*out && (*job)->is_older) &&
            (latest || (summary->name && text_equal(summary->name, wanted))))
            *out = *job;
    }
    if (!*out && table->listing)
        return error_new(ERROR_BUSY,
                         "the store %s has not answered since the agent started, so its jobs "
                         "are not known yet: check its file system",
                         table->context->config->store.directory);
    return *out ? NULL
                : error_new(ERROR_NOT_FOUND,
                            "no such job: '%.128s'; list them with 'pmflamegraph jobs'", wanted);
}

static int compare_instance(const void *instance, const void *job)
{
    int wanted = *(const int *)instance, actual = (*(struct job *const *)job)->instance;
    return (wanted > actual) - (wanted < actual);
}

struct job *job_table_instance(const struct job_table *table, int instance)
{
    if (!table->jobs.count)
        return NULL;
    struct job **found = bsearch(&instance, table->jobs.items, table->jobs.count,
                                 sizeof(*table->jobs.items), compare_instance);
    return found ? *found : NULL;
}

void job_table_stop_all(struct job_table *table, const char *failure)
{
    ARRAY_EACH (job, &table->live)
        job_stop(*job, table->context, failure);
}

uint64_t job_table_stored_bytes(const struct job_table *table)
{
    uint64_t bytes = 0;
    ARRAY_EACH (job, &table->jobs)
        bytes += (*job)->summary.stored_bytes;
    return bytes;
}

static void prune(struct job_table *table, uint64_t now_ns)
{
    uint64_t wait_ns = retention_mark(&table->jobs, table->context->config, clock_wall_ns());
    table->prune_at_ns = wait_ns == NEVER ? NEVER : now_ns + wait_ns;
    stored_jobs_remove_expired(table->context, &table->jobs);
    free_expired(table);
}

/* Returns whether any has ended. */
static bool tend_live(struct job_table *table, uint64_t now_ns, struct wakeup *wakeup)
{
    size_t kept = 0, before = table->live.count;
    ARRAY_EACH (job, &table->live) {
        if (!job_tend(*job, table->context, now_ns, wakeup))
            table->live.items[kept++] = *job;
        else if ((*job)->summary.state == JOB_DONE)
            table->done++;
        else
            table->failed++;
    }
    table->live.count = kept;
    return kept < before;
}

void job_table_tend(struct job_table *table, uint64_t now_ns, struct wakeup *wakeup)
{
    if (table->listing && task_is_done(table->listing, wakeup))
        take_listing(table);
    if (tend_live(table, now_ns, wakeup)) {
        for (struct job *job; (job = slots_next(&table->live, table->context->config));)
            job_start(job, table->context);
        table->prune_at_ns = now_ns;
        /* Another turn at once, to watch the jobs that have just started. */
        wakeup_at(wakeup, now_ns);
    }
    if (spool_tend(table->context->spool, now_ns, wakeup) || now_ns >= table->prune_at_ns)
        prune(table, now_ns);
    wakeup_at(wakeup, table->prune_at_ns);
}
