#include "jobs/stored_jobs.h"

#include "jobs/publisher_process.h"
#include "upload/spool.h"

enum {
    REMOVALS_PER_PUBLISHER = 1000
};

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
    return jobs;
}

void stored_jobs_remove_expired(const struct agent_context *context, const job_list *jobs)
{
    const char *ids[REMOVALS_PER_PUBLISHER + 1];
    size_t count = 0;
    for (size_t i = 0; i < jobs->count; i++) {
        const struct job *job = jobs->items[i];
        if (job->expired && !job->dry_run)
            ids[count++] = job->summary.id;
        if (count == REMOVALS_PER_PUBLISHER || (count && i + 1 == jobs->count)) {
            ids[count] = NULL;
            publisher_process_remove(context, ids);
            count = 0;
        }
    }
}
