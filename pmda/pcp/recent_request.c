#include "pcp/recent_request.h"

#include "base/clock.h"
#include "base/text.h"

#include <sys/param.h>

static struct error *gather(const struct agent *agent, const struct rights *rights,
                            const char *word, struct block_ring *blocks, bool *running)
{
    const struct continuous_request *entry = continuous_find(&agent->continuous, word);
    struct job *job = entry ? continuous_request_job(entry, &agent->job_table) : NULL;
    if (entry && !rights->profile_any && !rights->read_any)
        return error_new(ERROR_DENIED,
                         "no permission: from=%s is root's; ask for a grant under [access] in "
                         "flamegraph.conf",
                         word);
    if (!entry)
        TRY(job_table_find(&agent->job_table, word, rights, &job));
    *running = job && job_add_recent(job, blocks);
    if (*running)
        return NULL;
    if (!entry)
        return error_new(ERROR_USAGE,
                         "job %s is not sampling, which from= needs: try 'pmflamegraph get %s'",
                         job->summary.id, job->summary.id);
    ARRAY_EACH (block, &entry->ring.blocks)
        block_ring_share(blocks, *block);
    return NULL;
}

struct error *recent_request_take(const struct agent *agent, const struct caller *caller,
                                  struct job_spec *spec)
{
    struct request *request = spec->request;
    AUTO(block_ring_release) struct block_ring blocks = { 0 };
    bool running = false;
    TRY(gather(agent, &caller->rights, request->from, &blocks, &running));
    uint64_t until_ns = running ? block_ring_newest(&blocks)->end_ns : clock_wall_ns();
    uint64_t span_ns =
        request->last ? request->last * NS_PER_SECOND : agent->shared.config->events.age_ns;
    spec->recent.from_ns = until_ns - MIN(until_ns, span_ns);
    ARRAY_EACH (block, &blocks.blocks) {
        /* The configuration may have changed since an earlier job of this name. */
        const struct block_head *head = &(*block)->head;
        if (head->end_ns >= spec->recent.from_ns &&
            text_equal(head->job.kind, block_ring_newest(&blocks)->job.kind))
            block_ring_share(&spec->recent.blocks, *block);
    }
    if (!spec->recent.blocks.blocks.count)
        return error_new(ERROR_BUSY,
                         "from=%s has not sampled in that time: 'pmflamegraph jobs' says why",
                         request->from);
    AUTO(request_free) struct request *source = request_new();
    error_free(request_parse(source, block_ring_newest(&spec->recent.blocks)->job.request));
    request->kind = source->kind;
    request->hz = source->hz;
    request->seconds = 0;
    if (!request->colors)
        string_replace(&request->colors, source->colors);
    request->given |= (uint64_t)(request->colors != NULL) << KEY_COLORS;
    return NULL;
}
