#include "remote.h"

#include "command.h"
#include "history/playback.h"
#include "progress.h"
#include "signals.h"

#include "base/file.h"
#include "base/text.h"
#include "formats/input.h"

#include <poll.h>
#include <sys/mman.h>

enum {
    POLL_MS = 40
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

static double planned_seconds(const struct job *job)
{
    AUTO(request_free) struct request *request = request_new();
    error_free(request_parse(request, job->request));
    return request->seconds;
}

struct error *remote_wait(struct agent *agent, const char *id, int signals, struct catalog *catalog,
                          struct job **job)
{
    AUTO(progress_clear) struct progress progress = { 0 };
    bool stopping = false, said_queued = false;
    for (;;) {
        TRY(agent_find(agent, id, catalog, job));
        if (job_is_over(*job))
            return NULL;
        if (text_equal((*job)->state, "queued") && !said_queued) {
            command_say("job %s is queued behind others", id);
            said_queued = true;
        }
        if ((*job)->started_ns && !progress.start_ns && signals >= 0)
            progress = progress_begin(planned_seconds(*job));
        progress_draw(&progress, (*job)->quality.samples);

        poll(&(struct pollfd){ .fd = signals, .events = POLLIN }, 1, POLL_MS);
        for (struct signalfd_siginfo signal; signals_next_stop(signals, &signal);) {
            if (stopping && signals_from_terminal(&signal))
                return error_new(ERROR_FAILED,
                                 "interrupted again: 'pmflamegraph get %s' gives the profile", id);
            if (!stopping)
                TRY(remote_stop(agent, id));
            stopping = true;
        }
    }
}

struct error *remote_stop(struct agent *agent, const char *id)
{
    AUTO(error_free) struct error *refusal = agent_store(agent, METRIC_CONTROL_STOP, id);
    if (!refusal)
        return NULL;
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct job *job;
    TRY(agent_find(agent, id, &catalog, &job));
    return job_is_over(job) ? NULL : take(&refusal);
}

static struct error *read_events(struct agent *agent, const struct job *job,
                                 const struct filter *filter, struct profile **profile)
{
    AUTO(request_free) struct request *no_keys = request_new();
    struct selection selection = selection_of(no_keys);
    window_narrow(&selection.window, filter, job->started_ns);
    AUTO(playback_free) struct playback *playback = playback_new(&selection);
    playback_want(playback, job);
    TRY(agent_read_events(agent, playback_visitor(playback)));
    if (job_is_over(job) && !playback_saw_end(playback, job->id))
        return error_new(
            ERROR_NOT_FOUND,
            "the agent no longer has the event records of job %s, and %s: replay it from an "
            "archive",
            job->id, *job->url ? "what is stored has no times for --range" : "nothing was stored");
    *profile = playback_take(playback);
    return NULL;
}

static struct error *read_stored(struct agent *agent, const struct job *job,
                                 struct profile **profile)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    TRY(agent_read_pprof(agent, job->id, &bytes));
    AUTO(close) int fd = memfd_create("profile", MFD_CLOEXEC);
    if (fd < 0 || !file_write_all(fd, bytes.data, bytes.size))
        return error_errno("cannot hold the profile of job %s", job->id);
    AUTO(free) char *path = xasprintf("/proc/self/fd/%d", fd);
    AUTO(input_release) struct input input = { 0 };
    struct error *err = input_read(&path, 1, &(struct input_options){ .format = "pprof" }, &input);
    if (err)
        return error_prefix(err, "cannot read the stored profile of job %s", job->id);
    *profile = take(&input.profile);
    return NULL;
}

struct error *remote_profile(struct agent *agent, const struct job *job,
                             const struct filter *filter, struct profile **profile)
{
    if (!job->started_ns)
        return job_no_profile(job);
    if (*job->url && !filter_has_range(filter))
        return read_stored(agent, job, profile);
    return read_events(agent, job, filter, profile);
}
