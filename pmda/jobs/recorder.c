#include "jobs/recorder.h"

#include "base/clock.h"
#include "base/text.h"
#include "blocks/reader.h"
#include "collector/slowdown.h"
#include "events/event_records.h"
#include "jobs/packer.h"
#include "metrics/records.h"

#include <sys/param.h>
#include <syslog.h>

enum {
    MAX_ORIGINS_BYTES = 1 << 20, /* of one job's records */
};

struct recorder {
    struct recorder_setup setup;
    struct block_ring own_ring;
    struct packer packer;
    bool compact;
    uint64_t readable_bytes, origins_bytes;
    struct map origins_told;
    unsigned most_slowdown;
    uint64_t latency_ns; /* of its last RECORD_LATENCY */
};

static void open_block(struct recorder *recorder, uint64_t start_ns)
{
    packer_open(&recorder->packer, start_ns, recorder->setup.job->records + 1);
}

struct recorder *recorder_new(struct recorder_setup setup)
{
    const struct summary *job = setup.job;
    struct recorder *recorder = xmalloc(sizeof(*recorder));
    *recorder = (struct recorder){
        .setup = setup,
        .packer = { .ring = setup.continuous ?: &recorder->own_ring,
                    .head.job = { job->id, job->name, job->kind, job->request, job->target,
                                  job->host, setup.request->title, job->owner,
                                  job->weight_per_count, job->started_ns },
                    .slowdown = 1 },
        .compact = setup.continuous,
    };
    AUTO(free) char *notes = job->notes ? xstrdup(job->notes) : NULL;
    for (char *rest = notes, *note; (note = strsep(&rest, "\n"));)
        packer_add_note(&recorder->packer, note);
    open_block(recorder, job->started_ns);
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    block_ring_release(&recorder->own_ring);
    packer_release(&recorder->packer);
    map_release(&recorder->origins_told);
    free(recorder);
}

static bool publishes_blocks(const struct recorder *recorder)
{
    return recorder->compact && recorder->setup.request->seconds == 0;
}

/* The publisher's ring follows ours. */
static void publish(const struct recorder *recorder, const struct kept_block *block)
{
    uint64_t from_ns = recorder->packer.ring->blocks.items[0]->head.start_ns;
    from_ns -= from_ns % BLOCK_TICK_NS;
    publisher_process_send_message(
        recorder->setup.publisher,
        &(struct message){ MESSAGE_BLOCK, from_ns,
                           .block = cursor_over(block->bytes, block->size) });
}

static void seal(struct recorder *recorder)
{
    struct agent_context *shared = recorder->setup.shared;
    struct block_ring *ring = recorder->packer.ring;
    AUTO(error_free)
    struct error *err = packer_copy_to(&recorder->packer, !recorder->compact, ring);
    uint64_t end_ns = recorder->packer.head.end_ns;
    open_block(recorder, end_ns);
    if (err) {
        log_line(LOG_ERR, "job %s: %s", recorder->setup.job->id, err->message);
        return;
    }
    block_ring_trim(ring, end_ns - MIN(end_ns, shared->config->events.age_ns),
                    shared->config->events.bytes / 2);
    const struct kept_block *block = ring->blocks.items[ring->blocks.count - 1];
    if (recorder->compact)
        event_records_block(&shared->blocks, block);
    if (publishes_blocks(recorder))
        publish(recorder, block);
}

static void become_compact(struct recorder *recorder)
{
    seal(recorder);
    recorder->compact = true;
    log_line(LOG_INFO, "job %s has outgrown %s, and goes on in %s", recorder->setup.job->id,
             metrics[METRIC_EVENT_SAMPLES].name, metrics[METRIC_EVENT_BLOCKS].name);
    if (publishes_blocks(recorder))
        ARRAY_EACH (block, &recorder->packer.ring->blocks)
            publish(recorder, *block);
}

/* Stacks come when their second is over, so a block ends with a whole second if it can. */
static void pass_time(struct recorder *recorder, uint64_t time_ns)
{
    uint64_t second_ns = time_ns - time_ns % NS_PER_SECOND;
    uint64_t age_ns = recorder->setup.shared->config->events.block_ns;
    struct packer *packer = &recorder->packer;
    bool set_back = time_ns + NS_PER_SECOND < packer->opened_ns;
    packer->head.end_ns = MAX(packer->head.end_ns, second_ns);
    if (!recorder->compact &&
        time_ns > packer->head.job.started_ns + RECORD_READABLE_SECONDS * NS_PER_SECOND)
        become_compact(recorder);
    else if (set_back || second_ns >= packer->opened_ns + age_ns)
        seal(recorder);
    if (set_back) {
        packer->head.number--;
        open_block(recorder, second_ns);
    }
}

/* For readers of the records' text. */
static void tell_origins(struct recorder *recorder, const struct block *block)
{
    ARRAY_EACH (frame, &block->frames) {
        if (!frame->address || frame->flags & FRAME_IS_COVERED ||
            recorder->origins_bytes >= MAX_ORIGINS_BYTES)
            continue;
        uint64_t key = function_hash(&frame->function);
        if (!map_number(&recorder->origins_told, key))
            recorder->origins_bytes +=
                event_records_origin(&recorder->setup.shared->jobs, recorder->setup.job, frame);
        map_set_number(&recorder->origins_told, key, true);
    }
}

static uint64_t text_bytes_of(const struct block *block)
{
    uint64_t bytes = 0;
    ARRAY_EACH (entry, &block->entries)
        bytes += block->shown.items[entry->shown_leaf].text_bytes;
    return bytes;
}

static struct error *take_stacks(struct recorder *recorder, struct cursor packed)
{
    struct summary *job = recorder->setup.job;
    struct block_head head;
    AUTO(block_release) struct block block = { 0 };
    TRY(block_read_head(packed, &head));
    TRY(block_decode(&head, BLOCK_WHOLE_FRAMES, &block));
    if (!recorder->compact &&
        recorder->readable_bytes + text_bytes_of(&block) > RECORD_READABLE_BYTES)
        become_compact(recorder);
    if (!recorder->compact) {
        tell_origins(recorder, &block);
        recorder->readable_bytes +=
            event_records_stacks(&recorder->setup.shared->samples, job, &block, packed);
    }
    frame_list ids = { 0 };
    block_writer_forget_ids(recorder->packer.writer);
    ARRAY_EACH (entry, &block.entries) {
        if (block_writer_is_full(recorder->packer.writer))
            seal(recorder);
        struct block_stack stack = block_stack_of(&block, entry, &ids);
        packer_add(&recorder->packer, &stack);
        job->records += recorder->compact;
        job->quality.samples += entry->count;
    }
    free(ids.items);
    return NULL;
}

/* The job's notes tell of the worst alone. */
static void take_slowdown(struct recorder *recorder, unsigned slowdown)
{
    struct summary *job = recorder->setup.job;
    recorder->packer.slowdown = slowdown;
    recorder->packer.head.slowdown = MAX(recorder->packer.head.slowdown, slowdown);
    if (slowdown <= MAX(recorder->most_slowdown, 1))
        return;
    AUTO(free) char *outdated = slowdown_note(recorder->most_slowdown);
    AUTO(free) char *current = slowdown_note(recorder->most_slowdown = slowdown);
    AUTO(free) char *notes = take(&job->notes);
    for (char *rest = notes, *note; (note = strsep(&rest, "\n"));)
        if (!text_equal(note, outdated))
            summary_note(job, note);
    summary_note(job, current);
}

/* Each has all calls so far, so a long job loses only detail by having few. */
static void take_latency(struct recorder *recorder, const struct message *message)
{
    if (recorder->compact &&
        message->time_ns - recorder->latency_ns < recorder->setup.shared->config->events.block_ns)
        return;
    recorder->latency_ns = message->time_ns;
    event_records_latency(&recorder->setup.shared->jobs, recorder->setup.job, message);
}

struct error *recorder_take(struct recorder *recorder, const struct message *message,
                            bool *passes_on)
{
    struct block_head *head = &recorder->packer.head;
    uint64_t samples = head->after.samples;
    if (message->type == MESSAGE_PROGRESS || message->type == MESSAGE_FINISHED) {
        head->after = message->quality;
        head->after.samples = samples;
    }
    if (message->type == MESSAGE_STACKS)
        TRY(take_stacks(recorder, message->block));
    else if (message->type == MESSAGE_PROGRESS)
        pass_time(recorder, message->time_ns);
    else if (message->type == MESSAGE_FINISHED)
        head->end_ns = MAX(head->end_ns, message->time_ns);
    else if (message->type == MESSAGE_NOTE)
        packer_add_note(&recorder->packer, message->text);
    else if (message->type == MESSAGE_LATENCY)
        take_latency(recorder, message);
    else if (message->type == MESSAGE_SLOWDOWN)
        take_slowdown(recorder, message->slowdown);
    /* Blocks tell the progress too, and the publisher can sleep between them. */
    *passes_on = !publishes_blocks(recorder) ||
                 (message->type != MESSAGE_STACKS && message->type != MESSAGE_PROGRESS);
    return NULL;
}

void recorder_finish(struct recorder *recorder)
{
    if (recorder->compact)
        seal(recorder);
}

unsigned recorder_slowdown(const struct recorder *recorder)
{
    return recorder->packer.slowdown;
}

const struct block_ring *recorder_ring(const struct recorder *recorder)
{
    return recorder->packer.ring;
}

void recorder_add_open_block(const struct recorder *recorder, struct block_ring *ring)
{
    error_free(packer_copy_to(&recorder->packer, true, ring));
}

bool recorder_is_compact(const struct recorder *recorder)
{
    return recorder->compact;
}
