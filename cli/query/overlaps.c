#include "query/overlaps.h"

#include <sys/param.h>

void overlaps_release(struct overlaps *overlaps)
{
    ARRAY_EACH (job, &overlaps->jobs) {
        free((*job)->id);
        map_release(&(*job)->pids);
        free((*job)->preferred.items);
        free(*job);
    }
    free(overlaps->jobs.items);
    names_free(overlaps->ids);
}

struct overlap_job *overlaps_job(struct overlaps *overlaps, const char *id)
{
    if (!overlaps->ids)
        overlaps->ids = names_new();
    name_id number = names_intern_text(overlaps->ids, id);
    if (number > overlaps->jobs.count) {
        struct overlap_job *job = *ARRAY_PUSH(&overlaps->jobs) = xmalloc(sizeof(*job));
        *job = (struct overlap_job){ xstrdup(id), .span.from_ns = UINT64_MAX };
    }
    return overlaps->jobs.items[number - 1];
}

void overlaps_add_span(struct overlaps *overlaps, const char *id, struct rollup_span span)
{
    struct rollup_span *known = &overlaps_job(overlaps, id)->span;
    known->from_ns = MIN(known->from_ns, span.from_ns);
    known->until_ns = MAX(known->until_ns, span.until_ns);
    known->samples_whole_host |= span.samples_whole_host;
}

static bool covers(const struct overlap_job *job, uint32_t pid)
{
    return job->span.samples_whole_host || map_number(&job->pids, pid);
}

/* Ids begin with the time of the request. */
static bool counts_in_place_of(const struct overlap_job *job, const struct overlap_job *other)
{
    bool comes_first = job->span.samples_whole_host != other->span.samples_whole_host
                           ? job->span.samples_whole_host
                           : strcmp(job->id, other->id) < 0;
    if (!comes_first || !job->pids.count || job->span.from_ns >= other->span.until_ns ||
        other->span.from_ns >= job->span.until_ns)
        return false;
    MAP_EACH (entry, &other->pids)
        if (covers(job, entry->key))
            return true;
    return false;
}

bool overlaps_find(struct overlaps *overlaps)
{
    bool any = false;
    ARRAY_EACH (job, &overlaps->jobs)
        ARRAY_EACH (other, &overlaps->jobs)
            if (counts_in_place_of(*other, *job))
                any = (*ARRAY_PUSH(&(*job)->preferred) = *other);
    return any;
}

bool overlap_job_yields(const struct overlap_job *job, uint32_t pid, uint64_t second)
{
    ARRAY_EACH (other, &job->preferred)
        if (second >= (*other)->span.from_ns / NS_PER_SECOND &&
            second * NS_PER_SECOND < (*other)->span.until_ns && covers(*other, pid))
            return true;
    return false;
}
