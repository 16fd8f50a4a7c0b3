#include "pcp/recent_request.h"

#include "base/clock.h"
#include "base/text.h"

#include <sys/param.h>

/* The keys that choose a job's target and its length, or only label it. All others, and so any new
 * one, say what it measures. */
static const uint64_t own_keys = 1ULL << KEY_PID | 1ULL << KEY_TID | 1ULL << KEY_COMM |
                                 1ULL << KEY_CGROUP | 1ULL << KEY_UNIT | 1ULL << KEY_CONTAINER |
                                 1ULL << KEY_POD | 1ULL << KEY_NAMESPACE | 1ULL << KEY_SCOPE |
                                 1ULL << KEY_CHILDREN | 1ULL << KEY_ATTACH | 1ULL << KEY_SECONDS |
                                 1ULL << KEY_DRYRUN | 1ULL << KEY_NAME | 1ULL << KEY_TITLE;

/* The words of the block's request, without the keys in `left_out`. The caller frees them. */
static char *words_of(const struct block_head *head, uint64_t left_out)
{
    AUTO(request_free) struct request *request = request_new();
    error_free(request_parse(request, head->job.request));
    request->given &= ~left_out;
    struct buffer words = { 0 };
    request_format(request, false, &words);
    return buffer_take_text(&words);
}

/* The configuration may have changed since an earlier job of this name. */
static bool can_be_added(const struct block_head *a, const struct block_head *b)
{
    const uint64_t harmless = own_keys | 1ULL << KEY_HZ | 1ULL << KEY_OVERHEAD | 1ULL << KEY_COLORS;
    AUTO(free) char *first = words_of(a, harmless), *second = words_of(b, harmless);
    return text_equal(first, second);
}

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
        const struct block_head *head = &(*block)->head;
        if (head->end_ns >= spec->recent.from_ns && can_be_added(head, block_ring_newest(&blocks)))
            block_ring_share(&spec->recent.blocks, *block);
    }
    if (!spec->recent.blocks.blocks.count)
        return error_new(ERROR_BUSY,
                         "from=%s has not sampled in that time: 'pmflamegraph jobs' says why",
                         request->from);
    AUTO(free)
    char *words = words_of(block_ring_newest(&spec->recent.blocks), own_keys | request->given);
    request->seconds = 0;
    return request_parse(request, words);
}
