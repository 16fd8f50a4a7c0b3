#include "jobs/recent.h"

#include "base/clock.h"

#include <sys/param.h>

static void add_note(struct summary *job, struct publisher_process *publisher, const char *text)
{
    summary_note(job, text);
    publisher_process_send_message(publisher, &(struct message){ MESSAGE_NOTE, .text = text });
}

void recent_publish(const struct job_spec *spec, struct summary *job,
                    struct publisher_process *publisher)
{
    const struct block_ring *blocks = &spec->recent.blocks;
    const struct block_head *newest = block_ring_newest(blocks);
    uint64_t from_ns = spec->recent.from_ns, covered_ns = 0;
    string_replace(&job->target, newest->job.target);
    job->weight_per_count = newest->job.scale;
    job->started_ns = MAX(from_ns, blocks->blocks.items[0]->head.start_ns);
    job->ended_ns = newest->end_ns;
    publisher_process_send_message(
        publisher, &(struct message){ MESSAGE_STARTED, job->started_ns,
                                      .started = { job->target, job->weight_per_count } });
    ARRAY_EACH (each, &blocks->blocks) {
        const struct kept_block *block = *each;
        covered_ns += block->head.end_ns - MAX(block->head.start_ns, from_ns);
        publisher_process_send_message(
            publisher, &(struct message){ MESSAGE_BLOCK, from_ns,
                                          .block = cursor_over(block->bytes, block->size) });
    }
    double covered = (double)covered_ns / NS_PER_SECOND;
    if (covered + 1 < spec->request->last) {
        AUTO(free)
        char *note = xasprintf("Of the last %.12g s, the agent has only %.0f s of %s: it was not "
                               "sampling before or between, or that is no longer kept.",
                               spec->request->last, covered, spec->request->from);
        add_note(job, publisher, note);
    }
    publisher_process_send_message(
        publisher, &(struct message){ MESSAGE_FINISHED, job->ended_ns, .quality = { 0 } });
}
