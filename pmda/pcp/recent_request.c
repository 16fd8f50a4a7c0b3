#include "pcp/recent_request.h"

#include "base/clock.h"
#include "base/text.h"

#include <sys/param.h>

static struct error *gather(const struct agent *agent, const struct rights *rights,
                            const char *word, struct block_ring *blocks, bool *running)
{
    const struct standing *standing = continuous_find(&agent->continuous, word);
    struct job *job = standing ? standing_job(standing, &agent->roster) : NULL;
    if (standing && !rights->profile_any && !rights->read_any)
        return error_new(ERROR_DENIED,
                         "no permission: from=%s is root's; ask for a grant under [access] in "
                         "flamegraph.conf",
                         word);
    if (!standing)
        TRY(roster_find(&agent->roster, word, rights, &job));
    *running = job && job_add_recent(job, blocks);
    if (*running)
        return NULL;
    if (!standing)
        return error_new(ERROR_USAGE,
                         "job %s is not sampling, which from= needs: try 'pmflamegraph get %s'",
                         job->summary.id, job->summary.id);
    ARRAY_EACH (block, &standing->ring.blocks)
        block_ring_share(blocks, *block);
    return NULL;
}

static const struct block_head *newest_of(const struct block_ring *blocks)
{
    return &blocks->blocks.items[blocks->blocks.count - 1]->head;
}

struct error *snapshot_take(const struct agent *agent, const struct caller *caller,
                            struct order *order)
{
    struct request *request = order->request;
    AUTO(block_ring_release) struct block_ring blocks = { 0 };
    bool running = false;
    TRY(gather(agent, &caller->rights, request->from, &blocks, &running));
    uint64_t until_ns = running ? newest_of(&blocks)->end_ns : clock_wall_ns();
    uint64_t span_ns =
        request->last ? request->last * NS_PER_SECOND : agent->site.config->events.age_ns;
    order->snapshot.from_ns = until_ns - MIN(until_ns, span_ns);
    ARRAY_EACH (block, &blocks.blocks) {
        /* The configuration may have changed since an earlier job of this name. */
        const struct block_head *head = &(*block)->head;
        if (head->end_ns >= order->snapshot.from_ns &&
            text_equal(head->job.kind, newest_of(&blocks)->job.kind))
            block_ring_share(&order->snapshot.blocks, *block);
    }
    if (!order->snapshot.blocks.blocks.count)
        return error_new(ERROR_BUSY,
                         "from=%s has not sampled in that time: 'pmflamegraph jobs' says why",
                         request->from);
    AUTO(request_free) struct request *source = request_new();
    error_free(request_parse(source, newest_of(&order->snapshot.blocks)->job.request));
    request->kind = source->kind;
    request->hz = source->hz;
    request->seconds = 0;
    if (!request->colors)
        string_replace(&request->colors, source->colors);
    request->given |= (uint64_t)(request->colors != NULL) << KEY_COLORS;
    return NULL;
}

static void add_note(struct summary *job, struct publishing *publishing, const char *text)
{
    summary_note(job, text);
    publishing_send_message(publishing, &(struct message){ MESSAGE_NOTE, .text = text });
}

void snapshot_publish(const struct order *order, struct summary *job, struct publishing *publishing)
{
    const struct block_ring *blocks = &order->snapshot.blocks;
    const struct block_head *newest = newest_of(blocks);
    uint64_t from_ns = order->snapshot.from_ns, covered_ns = 0;
    string_replace(&job->target, newest->job.target);
    job->weight_per_count = newest->job.scale;
    job->started_ns = MAX(from_ns, blocks->blocks.items[0]->head.start_ns);
    job->ended_ns = newest->end_ns;
    publishing_send_message(publishing,
                            &(struct message){ MESSAGE_STARTED, job->started_ns,
                                               .started = { job->target, job->weight_per_count } });
    ARRAY_EACH (each, &blocks->blocks) {
        const struct kept_block *block = *each;
        covered_ns += block->head.end_ns - MAX(block->head.start_ns, from_ns);
        publishing_send_message(
            publishing, &(struct message){ MESSAGE_BLOCK, from_ns,
                                           .block = cursor_over(block->bytes, block->size) });
    }
    double covered = (double)covered_ns / NS_PER_SECOND;
    if (covered + 1 < order->request->last) {
        AUTO(free)
        char *note = xasprintf("Of the last %.12g s, the agent has only %.0f s of %s: it was not "
                               "sampling before or between, or that is no longer kept.",
                               order->request->last, covered, order->request->from);
        add_note(job, publishing, note);
    }
    publishing_send_message(publishing,
                            &(struct message){ MESSAGE_FINISHED, job->ended_ns, .quality = { 0 } });
}
