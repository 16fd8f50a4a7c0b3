#include "jobs/stored_jobs.h"

#include "jobs/publisher_process.h"
#include "upload/spool.h"

enum {
    REMOVALS_PER_PUBLISHER = 1000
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

job_list stored_jobs_load(struct agent_context *context)
{
    job_list jobs = { 0 };
    summary_list stored = { 0 };
    log_warning(NULL, store_list(&context->config->store, &stored));
    ARRAY_EACH (summary, &stored) {
        struct job *job = *ARRAY_PUSH(&jobs) = job_from_summary(summary);
        job->upload = spool_add(context->spool, &job->summary, false);
    }
    free(stored.items);
    add_failed(&context->failed_jobs, &jobs);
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
