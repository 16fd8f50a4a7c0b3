#include "jobs/stored_jobs.h"

#include "access/takeover.h"
#include "base/text.h"
#include "jobs/publisher_process.h"
#include "upload/spool.h"

enum {
    REMOVALS_PER_PUBLISHER = 128 /* their ids fit in a call to the monitor */
};

struct listing {
    const struct store *store;
    struct store failed_jobs;
    pid_t takeover;
    job_list jobs;
    ARRAY(struct marked_job {
        char id[JOB_ID_BYTES];
        struct upload_marker marker;
    }) marked; /* by id */
};

static int by_id(const void *a, const void *b)
{
    return strcmp((*(struct job *const *)a)->summary.id, (*(struct job *const *)b)->summary.id);
}

/* A failed job's record says more than any files that its publisher left in the store. */
static void add_failed(const struct store *store, job_list *jobs)
{
    if (access(store->directory, F_OK) < 0)
        return;
    summary_list failed = { 0 };
    log_warning(NULL, store->type->prepare(store));
    log_warning(NULL, store_list(store, &failed));
    size_t stored = jobs->count;
    ARRAY_EACH (summary, &failed) {
        struct job *job = job_from_summary(summary);
        job->unstored = true;
        job->summary.stored_bytes = 0;
        struct job **same =
            stored ? bsearch(&job, jobs->items, stored, sizeof(*jobs->items), by_id) : NULL;
        if (same)
            job_free(*same);
        *(same ?: ARRAY_PUSH(jobs)) = job;
    }
    free(failed.items);
    if (jobs->count)
        qsort(jobs->items, jobs->count, sizeof(*jobs->items), by_id);
}

static void list(void *data)
{
    struct listing *listing = data;
    const struct store *store = listing->store;
    summary_list stored = { 0 };
    takeover_finish(listing->takeover);
    log_warning(NULL, store->type->prepare(store));
    log_warning(NULL, store_list(store, &stored));
    ARRAY_EACH (summary, &stored) {
        struct marked_job marked = { 0 };
        memcpy(marked.id, summary->id, JOB_ID_BYTES);
        if (store->type->is_spool && store_read_marker(store, marked.id, &marked.marker))
            *ARRAY_PUSH(&listing->marked) = marked;
        *ARRAY_PUSH(&listing->jobs) = job_from_summary(summary);
    }
    free(stored.items);
    add_failed(&listing->failed_jobs, &listing->jobs);
    free((char *)listing->failed_jobs.directory);
}

struct task *stored_jobs_start_listing(const struct agent_context *context, pid_t takeover)
{
    struct listing *listing = xmalloc(sizeof(*listing));
    *listing =
        (struct listing){ &context->config->store, context->failed_jobs, .takeover = takeover };
    listing->failed_jobs.directory = xstrdup(context->failed_jobs.directory);
    return task_start(list, listing);
}

static bool has_id(const job_list *jobs, const char *id)
{
    ARRAY_EACH (job, jobs)
        if (text_equal((*job)->summary.id, id))
            return true;
    return false;
}

job_list stored_jobs_take(struct agent_context *context, struct task *task, const job_list *known)
{
    AUTO(free) struct listing *listing = task_end(task);
    job_list jobs = { 0 };
    size_t next = 0;
    ARRAY_EACH (each, &listing->jobs) {
        struct job *job = *each;
        struct marked_job *marked =
            next < listing->marked.count ? &listing->marked.items[next] : NULL;
        bool is_marked = marked && text_equal(marked->id, job->summary.id);
        next += is_marked;
        if (has_id(known, job->summary.id)) {
            job_free(job);
            continue;
        }
        job->upload = is_marked && !job->unstored
                          ? spool_add(context->spool, &job->summary, &marked->marker)
                          : NULL;
        *ARRAY_PUSH(&jobs) = job;
    }
    ARRAY_EACH (marked, &listing->marked)
        upload_marker_release(&marked->marker);
    free(listing->marked.items);
    free(listing->jobs.items);
    return jobs;
}

static void remove_from(const struct agent_context *context, const struct store *store,
                        const job_list *jobs)
{
    const char *ids[REMOVALS_PER_PUBLISHER + 1];
    size_t count = 0;
    for (size_t i = 0; i < jobs->count; i++) {
        const struct job *job = jobs->items[i];
        if (job->expired && !job->dry_run && (job->unstored || store != &context->failed_jobs))
            ids[count++] = job->summary.id;
        if (count == REMOVALS_PER_PUBLISHER || (count && i + 1 == jobs->count)) {
            ids[count] = NULL;
            publisher_process_remove(context, store, ids);
            count = 0;
        }
    }
}

void stored_jobs_remove_expired(const struct agent_context *context, const job_list *jobs)
{
    remove_from(context, &context->config->store, jobs);
    remove_from(context, &context->failed_jobs, jobs);
}
