#include "live/agent_jobs.h"

#include "common/command.h"
#include "common/progress.h"
#include "common/signals.h"
#include "history/playback.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "import/input.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    SHORTEST_PAUSE_MS = 40,
    RECONNECT_PAUSE_MS = 200,
    RESTART_SECONDS = 30,
};

struct error *remote_start(struct agent *agent, const struct request *request, struct buffer *id)
{
    if (request->token)
        TRY(agent_store(agent, METRIC_CONTROL_TOKEN, request->token));
    AUTO(buffer_release) struct buffer words = { 0 };
    request_format(request, false, &words);
    TRY(agent_store(agent, METRIC_CONTROL_START, buffer_text(&words)));
    return agent_fetch(agent, METRIC_CONTROL_JOB, id);
}

static double planned_seconds(const struct listed_job *job)
{
    AUTO(request_free) struct request *request = request_new();
    error_free(request_parse(request, job->request));
    return request->seconds;
}

/* Short around the times at which something should happen, so that hundreds of hosts can be
 * watched cheaply and none is noticed late. */
static int pause_ms(uint64_t begin_ns, uint64_t end_ns, int longest_ms)
{
    uint64_t now = clock_monotonic_ns();
    uint64_t distance_ns = MIN(now - begin_ns, MAX(now, end_ns) - MIN(now, end_ns));
    return MAX(MIN(distance_ns / NS_PER_MS / 2, (uint64_t)longest_ms), SHORTEST_PAUSE_MS);
}

/* An agent that is restarted stores what its jobs had, and the next one lists them. */
static struct error *find_after_restart(struct agent *agent, const char *id, int signals,
                                        struct catalog *catalog, struct listed_job **job)
{
    command_say("the agent has stopped answering: waiting %d s for it to come back with job %s",
                RESTART_SECONDS, id);
    uint64_t until_ns = clock_monotonic_ns() + RESTART_SECONDS * NS_PER_SECOND;
    for (;;) {
        poll(&(struct pollfd){ .fd = signals, .events = POLLIN }, 1, RECONNECT_PAUSE_MS);
        struct error *err = agent_reconnect(agent);
        if (!err)
            return agent_find(agent, id, catalog, job);
        if (clock_monotonic_ns() > until_ns ||
            signals_next_stop(signals, &(struct signalfd_siginfo){ 0 }))
            return err;
        error_free(err);
    }
}

static struct error *find_again(struct agent *agent, const char *id, int signals, bool may_wait,
                                struct catalog *catalog, struct listed_job **job)
{
    struct error *err = agent_find(agent, id, catalog, job);
    if (!err)
        return NULL;
    if (may_wait) {
        error_free(err);
        err = find_after_restart(agent, id, signals, catalog, job);
    }
    return err ? error_prefix(err, "lost sight of job %s ('pmflamegraph get' may still give it)",
                              id)
               : NULL;
}

struct error *remote_watch(struct agent *agent, const char *id, int signals, struct watcher watcher,
                           struct catalog *catalog, struct listed_job **job)
{
    uint64_t begin_ns = clock_monotonic_ns(), end_ns = 0;
    for (bool stopping = false;;) {
        TRY(find_again(agent, id, signals, watcher.waits_for_restart, catalog, job));
        if (job_is_over(*job) || (job_is_uploading(*job) && !watcher.waits_for_upload))
            return NULL;
        double seconds = planned_seconds(*job);
        if ((*job)->started_ns && !end_ns && seconds > 0)
            end_ns = clock_monotonic_ns() + seconds * NS_PER_SECOND;
        int pause = pause_ms(begin_ns, end_ns, watcher.longest_pause_ms);
        watcher.see(watcher.context, *job, seconds, pause);

        poll(&(struct pollfd){ .fd = signals, .events = POLLIN }, 1, pause);
        for (struct signalfd_siginfo signal; signals_next_stop(signals, &signal);) {
            if (job_is_uploading(*job))
                return NULL;
            if (stopping && signals_from_terminal(&signal))
                return error_new(ERROR_FAILED,
                                 "interrupted again: 'pmflamegraph get %s' gives the profile", id);
            if (!stopping)
                TRY(remote_stop(agent, id));
            stopping = true;
            end_ns = clock_monotonic_ns();
        }
    }
}

struct display {
    struct progress progress;
    bool has_bar, said_queued, said_delayed;
};

static void display_job(void *context, const struct listed_job *job, double seconds, int pause)
{
    (void)pause;
    struct display *display = context;
    if (text_equal(job->state, "queued") && !display->said_queued) {
        command_say("job %s is queued behind others", job->id);
        display->said_queued = true;
    }
    const char *delay = strstr(job->upload, UPLOAD_REASON_MARK);
    if (delay && !display->said_delayed) {
        progress_clear(&display->progress);
        command_say("job %s is not uploaded yet (Ctrl-C stops waiting for that): %s", job->id,
                    delay + strlen(UPLOAD_REASON_MARK));
        display->said_delayed = true;
    }
    if (job->started_ns && !display->progress.start_ns && display->has_bar)
        display->progress = progress_begin(seconds);
    progress_draw(&display->progress, job->quality.samples);
}

struct error *remote_wait(struct agent *agent, const char *id, int signals, struct catalog *catalog,
                          struct listed_job **job)
{
    struct display display = { .has_bar = signals >= 0 };
    struct watcher watcher = { display_job, &display, PROGRESS_INTERVAL_MS, true, true };
    struct error *err = remote_watch(agent, id, signals, watcher, catalog, job);
    progress_clear(&display.progress);
    return err;
}

struct error *remote_stop(struct agent *agent, const char *id)
{
    AUTO(error_free) struct error *refusal = agent_store(agent, METRIC_CONTROL_STOP, id);
    if (!refusal)
        return NULL;
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    TRY(agent_find(agent, id, &catalog, &job));
    return job_is_over(job) ? NULL : take(&refusal);
}

static struct error *read_events(struct agent *agent, const struct listed_job *job,
                                 const struct filter *filter, struct profile **profile)
{
    AUTO(request_free) struct request *no_keys = request_new();
    struct selection selection = selection_of(no_keys, filter);
    window_narrow(&selection.window, filter, job->started_ns);
    AUTO(playback_free) struct playback *playback = playback_new(&selection);
    playback_want(playback, job);
    TRY(agent_read_events(agent, playback_visitor(playback)));
    if (job_is_over(job) && !playback_saw_end(playback, job->id))
        return error_new(
            ERROR_NOT_FOUND,
            "the agent no longer has the event records of job %s, and %s: replay it from an "
            "archive",
            job->id,
            job_is_stored(job) ? "what is stored has no times for --range" : "nothing was stored");
    *profile = playback_take(playback);
    return NULL;
}

struct error *remote_decode(const struct buffer *bytes, struct profile **profile)
{
    AUTO(close) int fd = memfd_create("profile", MFD_CLOEXEC);
    if (fd < 0 || !file_write_all(fd, bytes->data, bytes->size))
        return error_errno("cannot hold a profile in memory");
    AUTO(free) char *path = xasprintf("/proc/self/fd/%d", fd);
    AUTO(input_release) struct input input = { 0 };
    TRY(input_read(&path, 1, &(struct input_options){ .format = "pprof" }, &input));
    *profile = take(&input.profile);
    return NULL;
}

static struct error *read_stored(struct agent *agent, const struct listed_job *job,
                                 struct profile **profile)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    TRY(agent_read_pprof(agent, job->id, &bytes));
    struct error *err = remote_decode(&bytes, profile);
    return err ? error_prefix(err, "cannot read the stored profile of job %s", job->id) : NULL;
}

struct error *remote_profile(struct agent *agent, const struct listed_job *job,
                             const struct filter *filter, struct profile **profile)
{
    if (!job->started_ns)
        return job_no_profile(job);
    if (request_text_has_from(job->request) && (!job_is_stored(job) || filter_has_range(filter)))
        return error_new(ERROR_USAGE,
                         "job %s was made with from=, and can be had only whole, once it is stored",
                         job->id);
    if (job_is_stored(job) && !filter_has_range(filter))
        return read_stored(agent, job, profile);
    return read_events(agent, job, filter, profile);
}
