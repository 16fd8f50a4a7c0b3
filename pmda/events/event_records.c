#include "events/event_records.h"

#include "base/clock.h"
#include "metrics/records.h"

#include <sys/param.h>

void event_records_block(struct event_log *log, const struct kept_block *block)
{
    event_log_begin(log, block->head.start_ns);
    event_log_add_text(log, METRIC_PARAM_JOB, block->head.job.id);
    event_log_add_number(log, METRIC_PARAM_SEQUENCE, block->head.first_sequence);
    event_log_add_bytes(log, METRIC_PARAM_BLOCK, block->bytes, block->size);
    event_log_commit(log, block->head.job.owner);
}

static void begin_stack(struct event_log *log, const struct summary *job,
                        const struct block_stack *stack, const char *text)
{
    AUTO(buffer_release) struct buffer ticks = { 0 };
    record_ticks_format(stack->ticks, &ticks);
    event_log_begin(log, block_time_in_job(stack->time_ns, job->started_ns));
    event_log_add_text(log, METRIC_PARAM_JOB, job->id);
    event_log_add_number(log, METRIC_PARAM_SEQUENCE, job->records);
    event_log_add_text(log, METRIC_PARAM_NAME, job->name);
    event_log_add_text(log, METRIC_PARAM_KIND, job->kind);
    event_log_add_number(log, METRIC_PARAM_PID, stack->thread.pid);
    event_log_add_number(log, METRIC_PARAM_TID, stack->thread.tid);
    event_log_add_text(log, METRIC_PARAM_THREAD, stack->thread.name);
    event_log_add_text(log, METRIC_PARAM_CGROUP, stack->thread.cgroup);
    event_log_add_text(log, METRIC_PARAM_CONTAINER, stack->thread.container);
    event_log_add_text(log, METRIC_PARAM_STACK, text);
    event_log_add_number(log, METRIC_PARAM_COUNT, stack->count);
    event_log_add_number(log, METRIC_PARAM_WEIGHT, stack->weight);
    event_log_add_number(log, METRIC_PARAM_SCALE, job->weight_per_count);
    event_log_add_text(log, METRIC_PARAM_TICKS, buffer_text(&ticks));
}

/* Entries that differ only in what their text leaves out. */
struct merged {
    const struct block_entry *first;
    struct block_stack sum;
};

static void merge_entry(struct merged *merged, struct block_stack added)
{
    struct block_stack *sum = &merged->sum;
    sum->time_ns = MIN(sum->time_ns, added.time_ns);
    sum->count += added.count;
    sum->weight += added.weight;
    for (unsigned tick = 0; tick < BLOCK_TICKS; tick++)
        sum->ticks[tick] = MIN(sum->ticks[tick] + added.ticks[tick], UINT16_MAX);
}

size_t event_records_stacks(struct event_log *log, struct summary *job, const struct block *block,
                            struct cursor packed)
{
    AUTO(names_free) struct names *keys = names_new();
    ARRAY(struct merged) records = { 0 };
    ARRAY_EACH (entry, &block->entries) {
        const uint64_t key[] = { entry->time_ns / NS_PER_SECOND, entry->thread, entry->shown_leaf };
        name_id number = names_intern(keys, (const char *)key, sizeof(key));
        if (number > records.count || !records.items)
            *ARRAY_PUSH(&records) = (struct merged){ entry, block_stack_of(block, entry, NULL) };
        else
            merge_entry(&records.items[number - 1], block_stack_of(block, entry, NULL));
    }
    AUTO(buffer_release) struct buffer text = { 0 };
    size_t bytes = 0;
    ARRAY_EACH (record, &records) {
        job->records++;
        begin_stack(log, job, &record->sum, block_stack_text(block, record->first, &text));
        if (record == records.items) {
            event_log_add_number(log, METRIC_PARAM_RECORDS, records.count);
            event_log_add_bytes(log, METRIC_PARAM_DETAIL, packed.data, packed.size);
        }
        bytes += event_log_commit(log, job->owner);
    }
    free(records.items);
    return bytes;
}

static void begin(struct event_log *log, const struct summary *job, const char *event,
                  uint64_t wall_ns)
{
    event_log_begin(log, wall_ns);
    event_log_add_text(log, METRIC_PARAM_JOB, job->id);
    event_log_add_text(log, METRIC_PARAM_EVENT, event);
}

size_t event_records_origin(struct event_log *log, const struct summary *job,
                            const struct frame *frame)
{
    begin(log, job, RECORD_ORIGIN, clock_wall_ns());
    event_log_add_text(log, METRIC_PARAM_FRAME, frame->function.name);
    event_log_add_text(log, METRIC_PARAM_PATH, frame->function.module.path);
    event_log_add_text(log, METRIC_PARAM_BUILD_ID, frame->function.module.build_id);
    event_log_add_number(log, METRIC_PARAM_ADDRESS, frame->address);
    return event_log_commit(log, job->owner);
}

void event_records_latency(struct event_log *log, const struct summary *job,
                           const struct message *message)
{
    begin(log, job, RECORD_LATENCY, message->time_ns);
    event_log_add_text(log, METRIC_PARAM_LATENCY, message->text);
    event_log_commit(log, job->owner);
}

static void describe(struct event_log *log, const struct summary *job, const char *title)
{
    event_log_add_text(log, METRIC_PARAM_NAME, job->name);
    event_log_add_text(log, METRIC_PARAM_KIND, job->kind);
    event_log_add_text(log, METRIC_PARAM_REQUEST, job->request);
    event_log_add_text(log, METRIC_PARAM_TARGET, job->target);
    event_log_add_text(log, METRIC_PARAM_HOST, job->host);
    event_log_add_text(log, METRIC_PARAM_TITLE, title);
    event_log_add_text(log, METRIC_PARAM_OWNER, job->owner);
    event_log_add_number(log, METRIC_PARAM_SCALE, job->weight_per_count);
}

void event_records_start(struct event_log *log, const struct summary *job, const char *title)
{
    begin(log, job, RECORD_START, job->started_ns);
    describe(log, job, title);
    event_log_commit(log, job->owner);
}

void event_records_end(struct event_log *log, const struct summary *job, const char *title,
                       const char *url)
{
    begin(log, job, RECORD_END, job->ended_ns);
    describe(log, job, title);
    event_log_add_number(log, METRIC_PARAM_STARTED, job->started_ns);
    event_log_add_text(log, METRIC_PARAM_STATE, job_state_name(job->state));
    event_log_add_text(log, METRIC_PARAM_ERROR, job->error);
    event_log_add_text(log, METRIC_PARAM_NOTES, job->notes);
    event_log_add_text(log, METRIC_PARAM_LATENCY, job->latency);
    event_log_add_text(log, METRIC_PARAM_URL, url);
    event_log_add_number(log, METRIC_PARAM_RECORDS, job->records);
    event_log_add_number(log, METRIC_PARAM_SAMPLES, job->quality.samples);
    event_log_add_number(log, METRIC_PARAM_LOST, job->quality.lost);
    event_log_add_number(log, METRIC_PARAM_TRUNCATED, job->quality.truncated);
    event_log_add_number(log, METRIC_PARAM_UNNAMED, job->quality.unnamed);
    event_log_add_number(log, METRIC_PARAM_LATE, job->quality.late);
    event_log_commit(log, job->owner);
}

void event_records_upload(struct event_log *log, const struct summary *job, const char *url)
{
    begin(log, job, RECORD_UPLOAD, clock_wall_ns());
    event_log_add_text(log, METRIC_PARAM_URL, url);
    event_log_commit(log, job->owner);
}
