#include "jobs/job.h"

#include "base/clock.h"
#include "events/event_records.h"
#include "jobs/collector_process.h"
#include "jobs/publisher_process.h"
#include "jobs/recent.h"
#include "jobs/recorder.h"
#include "store/publication.h"
#include "upload/spool.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>
#include <syslog.h>

enum {
    TURN_MS = 10,
    MAX_TARGET_BYTES = 1024,
    MAX_PLAN_BYTES = 65536,
};

struct run {
    struct job_spec spec;
    bool begun;
    struct collector_process *collector; /* NULL before and after */
    struct publisher_process *publisher; /* NULL for a dry run */
    bool has_backlog;                    /* of messages that have been read */
    const char *interruption;
    struct error *failure;     /* of collecting */
    struct recorder *recorder; /* from the start of sampling */
};

struct job *job_new(const char id[JOB_ID_BYTES], const char *owner, struct job_spec *spec)
{
    const struct request *request = spec->request;
    struct job *job = xcalloc(1, sizeof(*job));
    job->dry_run = request->dry_run;
    job->run = xcalloc(1, sizeof(*job->run));
    job->run->spec = *spec;
    *spec = (struct job_spec){ 0 };

    AUTO(buffer_release) struct buffer text = { 0 };
    request_format(request, true, &text);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    struct summary *summary = &job->summary;
    memcpy(summary->id, id, JOB_ID_BYTES);
    string_replace(&summary->request, buffer_text(&text));
    string_replace(&summary->name, request->name);
    string_replace(&summary->kind, request->kind->name);
    string_replace(&summary->host, host);
    string_replace(&summary->owner, owner);
    return job;
}

struct job *job_from_summary(struct summary *summary)
{
    struct job *job = xcalloc(1, sizeof(*job));
    job->summary = *summary;
    *summary = (struct summary){ 0 };
    return job;
}

static void run_free(struct run *run)
{
    if (!run)
        return;
    recorder_free(run->recorder);
    collector_process_free(run->collector);
    publisher_process_free(run->publisher);
    job_spec_release(&run->spec);
    error_free(run->failure);
    free(run);
}

void job_free(struct job *job)
{
    run_free(job->run);
    upload_free(job->upload);
    summary_release(&job->summary);
    buffer_release(&job->plan);
    free(job);
}

bool job_is_waiting(const struct job *job)
{
    return job->run && !job->run->begun;
}

bool job_is_administrators(const struct job *job)
{
    return job->run && job->run->spec.administrator;
}

bool job_is_continuous(const struct job *job)
{
    return job->run && job->run->spec.continuous;
}

static void end_collection(struct job *job, struct error *failure)
{
    struct run *run = job->run;
    collector_process_free(take(&run->collector));
    if (run->interruption) {
        error_free(failure);
        failure = error_new(ERROR_FAILED, "%s", run->interruption);
    }
    run->failure = failure;
    /* The clock may have been set back. */
    if (!job->summary.ended_ns)
        job->summary.ended_ns = MAX(clock_wall_ns(), job->summary.started_ns);
    if (!run->publisher)
        return;
    if (run->recorder)
        recorder_finish(run->recorder);
    if (failure)
        publisher_process_send_message(
            run->publisher,
            &(struct message){ MESSAGE_FAILED, .failure = { failure->kind, failure->message } });
    /* Callers see the job as running until it is stored. */
    struct summary outcome = job->summary;
    outcome.state = failure ? JOB_FAILED : JOB_DONE;
    outcome.error = failure ? failure->message : NULL;
    publisher_process_end(run->publisher, &outcome);
}

void job_prepare(struct job *job, const struct agent_context *context)
{
    if (!job->dry_run && !job->run->publisher)
        job->run->publisher = publisher_process_start(context, &job->summary);
}

/* Even a job that fails at once has a publisher, to be listed again after a restart. But a
 * continuous request that waits for its target must not fill the store with attempts. */
static void begin(struct job *job, const struct agent_context *context, struct error *failure)
{
    job->run->begun = true;
    if (!job->run->spec.continuous)
        job_prepare(job, context);
    if (failure)
        end_collection(job, failure);
}

void job_start(struct job *job, struct agent_context *context)
{
    struct run *run = job->run;
    job->summary.state = JOB_RUNNING;
    if (run->spec.request->from) {
        begin(job, context, NULL);
        recent_publish(&run->spec, &job->summary, run->publisher);
        end_collection(job, NULL);
        return;
    }
    run->spec.arguments.request = job->summary.request;
    begin(
        job, context,
        collector_process_start(context, run->spec.request, run->spec.arguments, &run->collector));
}

void job_stop(struct job *job, struct agent_context *context, const char *failure)
{
    if (!job->run)
        return;
    job->run->interruption = failure;
    if (job_is_waiting(job))
        begin(job, context, error_new(ERROR_FAILED, STOPPED_EARLY_REASON));
    else if (job->run->collector)
        collector_process_stop(job->run->collector);
}

static void add_plan_line(struct job *job, const char *line)
{
    if (job->plan.size >= MAX_PLAN_BYTES)
        return;
    buffer_printf(&job->plan, "%s%.4096s", job->plan.size ? "\n" : "", line);
    if (job->plan.size >= MAX_PLAN_BYTES)
        buffer_add_text(&job->plan, "\n(the rest is left out)");
    buffer_text(&job->plan);
}

static void start_recording(struct job *job, struct agent_context *context)
{
    struct run *run = job->run;
    job_prepare(job, context);
    event_records_start(&context->jobs, &job->summary, run->spec.request->title);
    run->recorder = recorder_new((struct recorder_setup){ context, &job->summary, run->spec.request,
                                                          run->publisher, run->spec.continuous });
}

static void take_message(struct job *job, struct agent_context *context,
                         const struct message *message)
{
    struct summary *summary = &job->summary;
    /* The recorder counts samples as their stacks pass, so that the count is true at any moment. */
    uint64_t samples = summary->quality.samples;
    switch (message->type) {
    case MESSAGE_STARTED:
        summary->target = xstrndup(message->started.target, MAX_TARGET_BYTES);
        summary->weight_per_count = message->started.weight_per_count;
        summary->started_ns = message->time_ns;
        start_recording(job, context);
        break;
    case MESSAGE_FINISHED:
        summary->ended_ns = message->time_ns;
        /* fall through */
    case MESSAGE_PROGRESS:
        summary->quality = message->quality;
        break;
    case MESSAGE_NOTE:
        summary_note(summary, message->text);
        break;
    case MESSAGE_LATENCY:
        string_replace(&summary->latency, message->text);
        break;
    case MESSAGE_PLAN:
        add_plan_line(job, message->text);
        break;
    default:
        break;
    }
    summary->quality.samples = samples;
}

static void collect(struct job *job, struct agent_context *context, uint64_t now_ns)
{
    struct run *run = job->run;
    if (!run->has_backlog)
        collector_process_read(run->collector, now_ns);
    /* A few kilobytes of blocks can hold millions of frames, and pmcd may be waiting. */
    uint64_t until_ns = clock_monotonic_ns() + TURN_MS * NS_PER_MS;
    while (!(run->has_backlog = clock_monotonic_ns() > until_ns)) {
        struct message message = { 0 };
        struct cursor bytes;
        struct error *err = collector_process_next(run->collector, now_ns, &message, &bytes);
        bool passes_on = true;
        struct error *damage =
            bytes.size && run->recorder ? recorder_take(run->recorder, &message, &passes_on) : NULL;
        if (damage) {
            end_collection(job, error_prefix(damage, "the collector sent a malformed message"));
            return;
        }
        if (bytes.size)
            take_message(job, context, &message);
        if (run->publisher && passes_on)
            publisher_process_send(run->publisher, bytes.data, bytes.size);
        if (err || message.type == MESSAGE_FINISHED) {
            end_collection(job, err);
            return;
        }
        if (!bytes.size) {
            if (run->publisher && publisher_process_has_unsent(run->publisher))
                publisher_process_update(run->publisher, &job->summary);
            return;
        }
    }
}

static void finish(struct job *job, struct agent_context *context)
{
    struct summary *summary = &job->summary;
    struct run *run = take(&job->run);
    summary->state = JOB_DONE;
    if (run->failure)
        summary_fail(summary, run->failure->message);
    if (run->publisher) {
        publisher_process_finish(run->publisher, summary);
        job->unstored = !summary->stored_bytes;
        if (job->unstored)
            publisher_process_remember(context, summary);
        job->upload = spool_add(context->spool, summary, NULL);
        AUTO(free) char *url = job_url(job, context);
        event_records_end(&context->jobs, summary, run->spec.request->title, url);
    }
    if (summary->error)
        log_line(LOG_WARNING, "job %s failed: %s", summary->id, summary->error);
    else
        log_line(LOG_INFO, "job %s is done: %" PRIu64 " samples", summary->id,
                 summary->quality.samples);
    run_free(run);
}

void job_abandon(struct job *job, struct agent_context *context)
{
    struct run *run = job->run;
    if (!run || !run->publisher)
        return;
    if (run->collector)
        end_collection(job, error_new(ERROR_FAILED, AGENT_STOPPED_REASON));
    struct wakeup unused = { 0 };
    publisher_process_tend(run->publisher, clock_monotonic_ns(), &unused);
    free(unused.fds.items);
    job->summary.state = JOB_DONE;
    if (run->failure)
        summary_fail(&job->summary, run->failure->message);
    event_records_end(&context->jobs, &job->summary, run->spec.request->title, NULL);
    /* The next agent lists this only if the publisher never gets through. */
    summary_fail(&job->summary, "the store had not taken the job when the agent stopped");
    publisher_process_remember(context, &job->summary);
}

static bool may_collect(const struct run *run)
{
    return run->collector && !(run->publisher && publisher_process_is_behind(run->publisher));
}

bool job_tend(struct job *job, struct agent_context *context, uint64_t now_ns,
              struct wakeup *wakeup)
{
    struct run *run = job->run;
    if (!run || !run->begun)
        return false;
    if (may_collect(run))
        collect(job, context, now_ns);
    /* A job whose publisher has failed goes on, for the sake of its events. */
    bool published = !run->publisher || publisher_process_tend(run->publisher, now_ns, wakeup);
    if (may_collect(run)) {
        collector_process_watch(run->collector, wakeup);
        if (run->has_backlog)
            wakeup_at(wakeup, now_ns);
    }
    if (run->collector || !published)
        return false;
    finish(job, context);
    return true;
}

static const struct recorder *live_recorder(const struct job *job)
{
    return job->run && job->run->collector ? job->run->recorder : NULL;
}

unsigned job_slowdown(const struct job *job)
{
    const struct recorder *recorder = live_recorder(job);
    return recorder ? recorder_slowdown(recorder) : 1;
}

void job_add_pending_record(const struct job *job, struct event_log *log)
{
    const struct recorder *recorder = live_recorder(job);
    if (!recorder || !recorder_is_compact(recorder))
        return;
    AUTO(block_ring_release) struct block_ring pending = { 0 };
    recorder_add_open_block(recorder, &pending);
    ARRAY_EACH (block, &pending.blocks)
        event_records_block(log, *block);
}

bool job_add_recent(const struct job *job, struct block_ring *blocks)
{
    const struct recorder *recorder = live_recorder(job);
    if (!recorder)
        return false;
    ARRAY_EACH (block, &recorder_ring(recorder)->blocks)
        block_ring_share(blocks, *block);
    recorder_add_open_block(recorder, blocks);
    return blocks->blocks.count;
}

unsigned job_progress(const struct job *job)
{
    if (!job->run)
        return 100;
    if (job->run->collector)
        return collector_process_progress(job->run->collector, clock_monotonic_ns());
    return job->run->begun ? 99 : 0;
}

char *job_url(const struct job *job, const struct agent_context *context)
{
    if (job->upload)
        return upload_url(job->upload, false);
    return job->summary.svg_bytes ? store_url(&context->config->store, job->summary.id) : NULL;
}
