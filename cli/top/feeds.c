#include "top/feeds.h"

#include "common/command.h"
#include "common/signals.h"
#include "history/selection.h"
#include "live/agent_jobs.h"
#include "local/local_job.h"

#include "base/text.h"
#include "blocks/reader.h"
#include "metrics/records.h"

#include <limits.h>
#include <math.h>
#include <poll.h>

/* The agent sends a job's stacks each second only while it is young and small. So each job is
 * followed by another, which also keeps one from running on if this process is killed. */
#define JOB_SECONDS (RECORD_READABLE_SECONDS * 0.8)
#define LONGEST_SILENCE_NS (3 * NS_PER_SECOND)

enum {
    PAUSE_MS = 200
};

static struct error *take_message(void *context, const struct message *message)
{
    struct live_table *table = context;
    if (message->type == MESSAGE_STARTED) {
        char host[HOST_NAME_MAX + 1] = "";
        gethostname(host, sizeof(host) - 1);
        live_table_begin(table, host, message->started.target, message->started.weight_per_count);
    } else if (message->type == MESSAGE_NOTE) {
        live_table_note(table, message->text);
    } else if (message->type == MESSAGE_PROGRESS) {
        table->lost = message->quality.lost;
    } else if (message->type == MESSAGE_STACKS) {
        struct block_head head;
        AUTO(block_release) struct block block = { 0 };
        TRY(block_read_head(message->block, &head));
        TRY(block_decode(&head, BLOCK_WHOLE_FRAMES, &block));
        live_table_add(table, &block, NULL);
    }
    return NULL;
}

static bool tick(void *table)
{
    return live_table_tick(table);
}

struct error *feed_from_collector(struct live_table *table, struct request *request)
{
    AUTO(close) int signals = -1;
    TRY(signals_open(&signals));
    return local_job_watch(request, signals, &(struct local_watcher){ take_message, tick, table });
}

struct agent_feed {
    struct live_table *table;
    struct agent *agent;
    int signals;
    bool is_leaving;

    /* Of the current job. */
    const char *id;
    struct catalog seen;
    uint64_t heard_ns, lost_before;
};

static struct error *take_event(void *context, const struct event *event)
{
    struct agent_feed *feed = context;
    if (!text_equal(event->text[METRIC_PARAM_JOB], feed->id))
        return NULL;
    const struct listed_job *job = catalog_add_event(&feed->seen, event);
    if (!job)
        return NULL;
    if (job->scale)
        live_table_begin(feed->table, job->host, job->target, job->scale);
    struct selection all = { .window = WINDOW_OPEN, .detail = feed->table->recent.detail };
    AUTO(block_release) struct block block = { 0 };
    TRY(selection_read(&all, job, event, &block));
    if (block.entries.count)
        live_table_add(feed->table, &block, job->id);
    feed->heard_ns = clock_monotonic_ns();
    return NULL;
}

static void take_status(struct agent_feed *feed, const struct listed_job *job)
{
    feed->table->lost = feed->lost_before + job->quality.lost;
    AUTO(free) char *notes = xstrdup(job->notes);
    for (char *rest = notes, *line; (line = strsep(&rest, "\n"));)
        live_table_note(feed->table, line);
    const struct listed_job *seen = catalog_lookup(&feed->seen, job->id);
    if (job->quality.samples <= (seen ? seen->samples_seen : 0))
        feed->heard_ns = clock_monotonic_ns();
}

/* Sets *goes_on if the job ended for no reason but its age or its size. */
static struct error *follow_job(struct agent_feed *feed, double seconds, bool *goes_on)
{
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    bool is_stopped = false, said_queued = false;
    for (feed->heard_ns = clock_monotonic_ns();;) {
        TRY(agent_find(feed->agent, feed->id, &catalog, &job));
        TRY(agent_read_events(feed->agent, (struct event_visitor){ take_event, feed }));
        take_status(feed, job);
        if (job_is_over(job) || job_is_uploading(job))
            break;
        if (text_equal(job->state, "queued") && !said_queued && !feed->table->has_begun)
            command_say("job %s is queued behind others", job->id);
        said_queued |= text_equal(job->state, "queued");
        if (!feed->is_leaving)
            feed->is_leaving = !live_table_tick(feed->table);
        poll(&(struct pollfd){ .fd = feed->signals, .events = POLLIN }, 1, PAUSE_MS);
        if (signals_next_stop(feed->signals, &(struct signalfd_siginfo){ 0 })) {
            if (feed->is_leaving)
                return NULL;
            feed->is_leaving = true;
        }
        if (!is_stopped &&
            (feed->is_leaving || clock_monotonic_ns() > feed->heard_ns + LONGEST_SILENCE_NS)) {
            TRY(remote_stop(feed->agent, feed->id));
            is_stopped = true;
        }
    }
    feed->lost_before = feed->table->lost;
    *goes_on = is_stopped || job->ended_ns - job->started_ns > (seconds - 1) * NS_PER_SECOND;
    return feed->is_leaving && !job->started_ns ? NULL : job_failure(job);
}

struct error *feed_from_agent(struct live_table *table, struct request *request,
                              const struct pcp_options *source)
{
    AUTO(agent_free) struct agent *agent = NULL;
    TRY(agent_connect(source, &agent));
    AUTO(close) int signals = -1;
    TRY(signals_open(&signals));
    struct agent_feed feed = { table, agent, .signals = signals };
    double left = request->seconds ?: INFINITY;
    request->given |= 1ULL << KEY_SECONDS;
    for (bool goes_on = true; goes_on && !feed.is_leaving;) {
        AUTO(buffer_release) struct buffer id = { 0 };
        uint64_t began_ns = clock_monotonic_ns();
        request->seconds = fmin(left, JOB_SECONDS);
        TRY(remote_start(agent, request, &id));
        feed.id = buffer_text(&id);
        struct error *err = follow_job(&feed, request->seconds, &goes_on);
        catalog_release(&feed.seen);
        TRY(err);
        left = round(left - (double)(clock_monotonic_ns() - began_ns) / NS_PER_SECOND);
        goes_on &= left > 0;
    }
    return NULL;
}
