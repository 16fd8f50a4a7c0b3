#include "events/event_records.h"

#include "base/clock.h"
#include "metrics/records.h"

void event_records_block(struct event_log *log, const struct kept_block *block)
{
    event_log_begin(log, block->head.start_ns);
    event_log_add_text(log, METRIC_PARAM_JOB, block->head.job.id);
    event_log_add_number(log, METRIC_PARAM_SEQUENCE, block->head.first_sequence);
    event_log_add_bytes(log, METRIC_PARAM_BLOCK, block->bytes, block->size);
    event_log_commit(log, block->head.job.owner);
}

size_t event_records_stack(struct event_log *log, const struct summary *job,
                           const struct message *message)
{
    const struct stack_message *stack = &message->stack;
    AUTO(buffer_release) struct buffer ticks = { 0 };
    record_ticks_format(stack->ticks, &ticks);

    event_log_begin(log, message->time_ns);
    event_log_add_text(log, METRIC_PARAM_JOB, job->id);
    event_log_add_number(log, METRIC_PARAM_SEQUENCE, job->records);
    event_log_add_text(log, METRIC_PARAM_NAME, job->name);
    event_log_add_text(log, METRIC_PARAM_KIND, job->kind);
    event_log_add_number(log, METRIC_PARAM_PID, stack->pid);
    event_log_add_number(log, METRIC_PARAM_TID, stack->tid);
    event_log_add_text(log, METRIC_PARAM_THREAD, stack->thread);
    event_log_add_text(log, METRIC_PARAM_CGROUP, stack->cgroup);
    event_log_add_text(log, METRIC_PARAM_STACK, stack->stack);
    event_log_add_number(log, METRIC_PARAM_COUNT, stack->count);
    event_log_add_number(log, METRIC_PARAM_WEIGHT, stack->weight);
    event_log_add_number(log, METRIC_PARAM_SCALE, job->weight_per_count);
    event_log_add_text(log, METRIC_PARAM_TICKS, buffer_text(&ticks));
    return event_log_commit(log, job->owner);
}

static void begin(struct event_log *log, const struct summary *job, const char *event,
                  uint64_t wall_ns)
{
    event_log_begin(log, wall_ns);
    event_log_add_text(log, METRIC_PARAM_JOB, job->id);
    event_log_add_text(log, METRIC_PARAM_EVENT, event);
}

size_t event_records_origin(struct event_log *log, const struct summary *job,
                            const struct message *message)
{
    begin(log, job, RECORD_ORIGIN, clock_wall_ns());
    event_log_add_text(log, METRIC_PARAM_FRAME, message->origin.frame);
    event_log_add_text(log, METRIC_PARAM_PATH, message->origin.path);
    event_log_add_text(log, METRIC_PARAM_BUILD_ID, message->origin.build_id);
    event_log_add_number(log, METRIC_PARAM_ADDRESS, message->origin.address);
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
