#include "jobs/retention.h"

#include "base/names.h"
#include "upload/spool.h"

#include <sys/param.h>

enum {
    KEPT_DRY_RUNS = 64
};

struct holding {
    job_list removable; /* the latest first */
    uint64_t used;
};

/* How much of a limit a job takes. */
typedef uint64_t job_measure(const struct job *job);

static uint64_t as_bytes(const struct job *job)
{
    return job->summary.stored_bytes;
}

static uint64_t as_stored_job(const struct job *job)
{
    return !job->dry_run;
}

static uint64_t as_dry_run(const struct job *job)
{
    return job->dry_run;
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

/* NULL if all who could give something up are within their even share. */
static struct holding *largest_of(struct holding *holdings, size_t count, uint64_t limit)
{
    struct holding *largest = NULL;
    size_t owners = 0;
    for (struct holding *holding = holdings; holding < holdings + count; holding++) {
        owners += holding->used > 0;
        if (holding->removable.count && (!largest || holding->used > largest->used))
            largest = holding;
    }
    return largest && largest->used * owners > limit ? largest : NULL;
}

static void keep_within(const job_list *ended, job_measure *measure, uint64_t limit)
{
    AUTO(names_free) struct names *owners = names_new();
    ARRAY(struct holding) holdings = { 0 };
    uint64_t total = 0;
    ARRAY_EACH (job, ended) {
        if ((*job)->expired || !measure(*job))
            continue;
        size_t owner = names_intern_text(owners, (*job)->summary.owner ?: "");
        while (holdings.count <= owner)
            *ARRAY_PUSH(&holdings) = (struct holding){ 0 };
        /* The latest stays even if it alone is too large: its url has just been given out. */
        if (total)
            *ARRAY_PUSH(&holdings.items[owner].removable) = *job;
        holdings.items[owner].used += measure(*job);
        total += measure(*job);
    }
    for (struct holding *largest;
         total > limit && (largest = largest_of(holdings.items, holdings.count, limit));) {
        struct job *oldest = largest->removable.items[--largest->removable.count];
        oldest->expired = true;
        largest->used -= measure(oldest);
        total -= measure(oldest);
    }
    ARRAY_EACH (holding, &holdings)
        free(holding->removable.items);
    free(holdings.items);
}

uint64_t retention_mark(const job_list *jobs, const struct config *config, uint64_t wall_ns)
{
    job_list ended = { 0 };
    uint64_t soonest_ns = NEVER;
    ARRAY_EACH (job, jobs) {
        if ((*job)->run || upload_is_pending((*job)->upload))
            continue;
        uint64_t age_ns = wall_ns - MIN(wall_ns, end_of(*job));
        (*job)->expired = age_ns >= config->keep.age_ns;
        if (!(*job)->expired)
            soonest_ns = MIN(soonest_ns, config->keep.age_ns - age_ns);
        *ARRAY_PUSH(&ended) = *job;
    }
    if (ended.count)
        qsort(ended.items, ended.count, sizeof(*ended.items), latest_end_first);
    keep_within(&ended, as_bytes, config->keep.bytes);
    keep_within(&ended, as_stored_job, config->keep.jobs);
    keep_within(&ended, as_dry_run, KEPT_DRY_RUNS);
    free(ended.items);
    return soonest_ns;
}
