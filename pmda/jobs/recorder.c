#include "jobs/recorder.h"

#include "base/clock.h"
#include "base/text.h"
#include "blocks/writer.h"
#include "collector/slowdown.h"
#include "events/event_records.h"
#include "metrics/records.h"

#include <sys/param.h>
#include <syslog.h>

enum {
    MAX_ORIGINS_BYTES = 1 << 20, /* of one job's records */
    MAX_KNOWN_BYTES = 8 << 20,
};

struct recorder {
    struct recorder_setup setup;
    struct block_ring own_ring, *ring;
    struct block_writer *writer;
    struct block_head head; /* of the open block */
    uint64_t opened_ns;
    struct profile *known; /* notes and origins, which each block repeats */
    bool compact;
    uint64_t readable_bytes, origins_bytes;
    unsigned slowdown, most_slowdown;
    uint64_t latency_ns; /* of its last RECORD_LATENCY */
};

static void open_block(struct recorder *recorder, uint64_t start_ns)
{
    struct block_head *head = &recorder->head;
    block_writer_free(recorder->writer);
    recorder->writer = block_writer_new(start_ns, head->job.scale);
    recorder->opened_ns = head->end_ns = start_ns;
    head->number++;
    head->first_sequence = recorder->setup.job->records + 1;
    head->before = head->after;
    head->slowdown = recorder->slowdown;
}

struct recorder *recorder_new(struct recorder_setup setup)
{
    const struct summary *job = setup.job;
    struct recorder *recorder = xmalloc(sizeof(*recorder));
    *recorder = (struct recorder){
        .setup = setup,
        .ring = setup.continuous ? setup.continuous : &recorder->own_ring,
        .head.job = { job->id, job->name, job->kind, job->request, job->target, job->host,
                      setup.request->title, job->owner, job->weight_per_count, job->started_ns },
        .known = profile_new(),
        .compact = setup.continuous,
        .slowdown = 1,
    };
    AUTO(free) char *notes = job->notes ? xstrdup(job->notes) : NULL;
    for (char *rest = notes, *note; (note = strsep(&rest, "\n"));)
        profile_note(recorder->known, note);
    open_block(recorder, job->started_ns);
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    block_ring_release(&recorder->own_ring);
    block_writer_free(recorder->writer);
    profile_free(recorder->known);
    free(recorder);
}

static bool publishes_blocks(const struct recorder *recorder)
{
    return recorder->compact && recorder->setup.request->seconds == 0;
}

/* The publisher's ring follows ours. */
static void publish(const struct recorder *recorder, const struct kept_block *block)
{
    uint64_t from_ns = recorder->ring->blocks.items[0]->head.start_ns;
    from_ns -= from_ns % (MESSAGE_TICK_MS * NS_PER_MS);
    publisher_process_send_message(
        recorder->setup.publisher,
        &(struct message){ MESSAGE_BLOCK, from_ns,
                           .block = cursor_over(block->bytes, block->size) });
}

static void encode(const struct recorder *recorder, bool hurried, struct buffer *out)
{
    struct block_head head = recorder->head;
    block_writer_encode(recorder->writer, &head, (struct block_extras){ recorder->known, hurried },
                        out);
}

static void seal(struct recorder *recorder)
{
    struct agent_context *shared = recorder->setup.shared;
    struct block_ring *ring = recorder->ring;
    AUTO(buffer_release) struct buffer bytes = { 0 };
    encode(recorder, !recorder->compact, &bytes);
    AUTO(error_free) struct error *err = block_ring_add(ring, bytes.data, bytes.size);
    uint64_t end_ns = recorder->head.end_ns;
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
        ARRAY_EACH (block, &recorder->ring->blocks)
            publish(recorder, *block);
}

/* Stacks come when their second is over, so a block ends with a whole second if it can. */
static void pass_time(struct recorder *recorder, uint64_t time_ns)
{
    uint64_t second_ns = time_ns - time_ns % NS_PER_SECOND;
    uint64_t age_ns = recorder->setup.shared->config->events.block_ns;
    bool set_back = time_ns + NS_PER_SECOND < recorder->opened_ns;
    recorder->head.end_ns = MAX(recorder->head.end_ns, second_ns);
    if (!recorder->compact &&
        time_ns > recorder->head.job.started_ns + RECORD_READABLE_SECONDS * NS_PER_SECOND)
        become_compact(recorder);
    else if (set_back || second_ns >= recorder->opened_ns + age_ns)
        seal(recorder);
    if (set_back) {
        recorder->head.number--;
        open_block(recorder, second_ns);
    }
}

static void take_stack(struct recorder *recorder, const struct message *message)
{
    struct summary *job = recorder->setup.job;
    if (!recorder->compact && recorder->readable_bytes >= RECORD_READABLE_BYTES)
        become_compact(recorder);
    else if (block_writer_is_full(recorder->writer))
        seal(recorder);
    job->records++;
    if (!recorder->compact)
        recorder->readable_bytes +=
            event_records_stack(&recorder->setup.shared->samples, job, message);
    block_writer_add(recorder->writer, message);
    recorder->head.after.samples += message->stack.count;
    recorder->head.end_ns =
        MAX(recorder->head.end_ns, message->time_ns - message->time_ns % NS_PER_SECOND);
}

static void take_origin(struct recorder *recorder, const struct message *message)
{
    const struct recorder_setup *setup = &recorder->setup;
    if (profile_bytes(recorder->known) < MAX_KNOWN_BYTES)
        profile_set_origin(recorder->known, message->origin.frame, message->origin.path,
                           message->origin.build_id, message->origin.address);
    if (!recorder->compact && recorder->origins_bytes < MAX_ORIGINS_BYTES)
        recorder->origins_bytes += event_records_origin(&setup->shared->jobs, setup->job, message);
}

/* The job's notes tell of the worst alone. */
static void take_slowdown(struct recorder *recorder, unsigned slowdown)
{
    struct summary *job = recorder->setup.job;
    recorder->slowdown = slowdown;
    recorder->head.slowdown = MAX(recorder->head.slowdown, slowdown);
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

static void take_note(struct recorder *recorder, const char *text)
{
    AUTO(free) char *note = xstrndup(text, SUMMARY_MAX_NOTES_BYTES / 8);
    if (recorder->known->notes.count < BLOCK_MAX_NOTES)
        profile_note(recorder->known, note);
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

bool recorder_take(struct recorder *recorder, const struct message *message)
{
    struct block_head *head = &recorder->head;
    uint64_t samples = head->after.samples;
    switch (message->type) {
    case MESSAGE_STACK:
        take_stack(recorder, message);
        return !publishes_blocks(recorder);
    case MESSAGE_ORIGIN:
        take_origin(recorder, message);
        return !publishes_blocks(recorder);
    case MESSAGE_PROGRESS:
    case MESSAGE_FINISHED:
        head->after = message->quality;
        head->after.samples = samples;
        if (message->type == MESSAGE_FINISHED) {
            head->end_ns = MAX(head->end_ns, message->time_ns);
            return true;
        }
        pass_time(recorder, message->time_ns);
        /* Blocks say as much, and the publisher can sleep between them. */
        return !publishes_blocks(recorder);
    case MESSAGE_NOTE:
        take_note(recorder, message->text);
        return true;
    case MESSAGE_LATENCY:
        take_latency(recorder, message);
        return true;
    case MESSAGE_SLOWDOWN:
        take_slowdown(recorder, message->slowdown);
        return true;
    default:
        return true;
    }
}

void recorder_finish(struct recorder *recorder)
{
    if (recorder->compact)
        seal(recorder);
}

unsigned recorder_slowdown(const struct recorder *recorder)
{
    return recorder->slowdown;
}

const struct block_ring *recorder_ring(const struct recorder *recorder)
{
    return recorder->ring;
}

void recorder_add_open_block(const struct recorder *recorder, struct block_ring *ring)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    encode(recorder, true, &bytes);
    error_free(block_ring_add(ring, bytes.data, bytes.size));
}

bool recorder_is_compact(const struct recorder *recorder)
{
    return recorder->compact;
}
