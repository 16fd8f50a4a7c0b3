#include "jobs/job.h"

#include "events/event_records.h"
#include "base/clock.h"
#include "jobs/collector_process.h"
#include "jobs/publisher_process.h"
#include "jobs/recorder.h"
#include "pcp/recent_request.h"
#include "upload/spool.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>
#include <syslog.h>

enum {
    MAX_TARGET_BYTES = 1024,
    MAX_PLAN_BYTES = 65536,
};

struct run {
    struct order order;
    bool begun;
    struct collecting *collecting; /* NULL before and after */
    struct publishing *publishing; /* NULL for a dry run */
    const char *interruption;
    struct error *failure;     /* of collecting */
    struct recorder *recorder; /* from the start of sampling */
};

void order_release(struct order *order)
{
    request_free(order->request);
    free(order->arguments.expected.items);
    block_ring_release(&order->snapshot.blocks);
    *order = (struct order){ 0 };
}

struct job *job_new(const char id[JOB_ID_BYTES], const char *owner, struct order *order)
{
    const struct request *request = order->request;
    struct job *job = xcalloc(1, sizeof(*job));
    job->dry_run = request->dry_run;
    job->run = xcalloc(1, sizeof(*job->run));
    job->run->order = *order;
    *order = (struct order){ 0 };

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
    collecting_free(run->collecting);
    publishing_free(run->publishing);
    order_release(&run->order);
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
    return job->run && job->run->order.administrator;
}

bool job_is_continuous(const struct job *job)
{
    return job->run && job->run->order.continuous;
}

static void end_collecting(struct job *job, struct error *failure)
{
    struct run *run = job->run;
    collecting_free(take(&run->collecting));
    if (run->interruption) {
        error_free(failure);
        failure = error_new(ERROR_FAILED, "%s", run->interruption);
    }
    run->failure = failure;
    /* The clock may have been set back. */
    if (!job->summary.ended_ns)
        job->summary.ended_ns = MAX(clock_wall_ns(), job->summary.started_ns);
    if (!run->publishing)
        return;
    if (run->recorder)
        recorder_finish(run->recorder);
    if (failure)
        publishing_send_message(
            run->publishing,
            &(struct message){ MESSAGE_FAILED, .failure = { failure->kind, failure->message } });
    /* Callers see the job as running until it is stored. */
    struct summary outcome = job->summary;
    outcome.state = failure ? JOB_FAILED : JOB_DONE;
    outcome.error = failure ? failure->message : NULL;
    publishing_end(run->publishing, &outcome);
}

void job_prepare(struct job *job, const struct site *site)
{
    if (!job->dry_run && !job->run->publishing)
        job->run->publishing = publishing_start(site, &job->summary);
}

/* Even a job that fails at once has a publisher, to be listed again after a restart. But a
 * continuous request that waits for its target must not fill the store with attempts. */
static void begin(struct job *job, const struct site *site, struct error *failure)
{
    job->run->begun = true;
    if (!job->run->order.continuous)
        job_prepare(job, site);
    if (failure)
        end_collecting(job, failure);
}

void job_start(struct job *job, struct site *site)
{
    struct run *run = job->run;
    job->summary.state = JOB_RUNNING;
    if (run->order.request->from) {
        begin(job, site, NULL);
        snapshot_publish(&run->order, &job->summary, run->publishing);
        end_collecting(job, NULL);
        return;
    }
    run->order.arguments.request = job->summary.request;
    begin(job, site,
          collecting_start(site, run->order.request, run->order.arguments, &run->collecting));
}

void job_stop(struct job *job, struct site *site, const char *failure)
{
    if (!job->run)
        return;
    job->run->interruption = failure;
    if (job_is_waiting(job))
        begin(job, site, error_new(ERROR_FAILED, STOPPED_EARLY_REASON));
    else if (job->run->collecting)
        collecting_stop(job->run->collecting);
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

static void start_recording(struct job *job, struct site *site)
{
    struct run *run = job->run;
    job_prepare(job, site);
    announce_start(&site->jobs, &job->summary, run->order.request->title);
    run->recorder = recorder_new((struct recorder_setup){ site, &job->summary, run->order.request,
                                                          run->publishing, run->order.continuous });
}

static void take_message(struct job *job, struct site *site, const struct message *message)
{
    struct summary *summary = &job->summary;
    /* Samples are counted as their stacks pass, so that the count is true at any moment. */
    uint64_t samples = summary->quality.samples;
    switch (message->type) {
    case MESSAGE_STARTED:
        summary->target = xstrndup(message->started.target, MAX_TARGET_BYTES);
        summary->weight_per_count = message->started.weight_per_count;
        summary->started_ns = message->time_ns;
        start_recording(job, site);
        break;
    case MESSAGE_STACK:
        samples += message->stack.count;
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

static void collect(struct job *job, struct site *site, uint64_t now_ns)
{
    struct run *run = job->run;
    collecting_read(run->collecting, now_ns);
    for (;;) {
        struct message message = { 0 };
        struct cursor bytes;
        struct error *err = collecting_next(run->collecting, now_ns, &message, &bytes);
        bool passes_on = !bytes.size || !run->recorder || recorder_take(run->recorder, &message);
        if (bytes.size)
            take_message(job, site, &message);
        if (run->publishing && passes_on)
            publishing_send(run->publishing, bytes.data, bytes.size);
        if (err || message.type == MESSAGE_FINISHED) {
            end_collecting(job, err);
            return;
        }
        if (!bytes.size) {
            if (run->publishing && publishing_has_unsent(run->publishing))
                publishing_update(run->publishing, &job->summary);
            return;
        }
    }
}

static void finish(struct job *job, struct site *site)
{
    struct summary *summary = &job->summary;
    struct run *run = take(&job->run);
    summary->state = JOB_DONE;
    if (run->failure)
        summary_fail(summary, run->failure->message);
    if (run->publishing) {
        publishing_finish(run->publishing, summary);
        job->upload = spool_add(site->spool, summary, true);
        AUTO(free) char *url = job_url(job, site);
        announce_end(&site->jobs, summary, run->order.request->title, url);
    }
    if (summary->error)
        site_log(LOG_WARNING, "job %s failed: %s", summary->id, summary->error);
    else
        site_log(LOG_INFO, "job %s is done: %" PRIu64 " samples", summary->id,
                 summary->quality.samples);
    run_free(run);
}

static bool may_collect(const struct run *run)
{
    return run->collecting && !(run->publishing && publishing_is_behind(run->publishing));
}

bool job_tend(struct job *job, struct site *site, uint64_t now_ns, struct wakeup *wakeup)
{
    struct run *run = job->run;
    if (!run || !run->begun)
        return false;
    if (may_collect(run))
        collect(job, site, now_ns);
    /* A job whose publisher has failed goes on, for the sake of its events. */
    bool published = !run->publishing || publishing_tend(run->publishing, now_ns, wakeup);
    if (may_collect(run))
        collecting_watch(run->collecting, wakeup);
    if (run->collecting || !published)
        return false;
    finish(job, site);
    return true;
}

static const struct recorder *live_recorder(const struct job *job)
{
    return job->run && job->run->collecting ? job->run->recorder : NULL;
}

unsigned job_slowdown(const struct job *job)
{
    const struct recorder *recorder = live_recorder(job);
    return recorder ? recorder_slowdown(recorder) : 1;
}

void job_announce_pending(const struct job *job, struct event_log *log)
{
    const struct recorder *recorder = live_recorder(job);
    if (!recorder || !recorder_is_compact(recorder))
        return;
    AUTO(block_ring_release) struct block_ring pending = { 0 };
    recorder_add_open_block(recorder, &pending);
    ARRAY_EACH (block, &pending.blocks)
        announce_block(log, *block);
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
    if (job->run->collecting)
        return collecting_progress(job->run->collecting, clock_monotonic_ns());
    return job->run->begun ? 99 : 0;
}

char *job_url(const struct job *job, const struct site *site)
{
    if (job->upload)
        return upload_url(job->upload, false);
    return job->summary.svg_bytes ? store_url(&site->config->store, job->summary.id) : NULL;
}
