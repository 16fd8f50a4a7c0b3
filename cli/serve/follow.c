/* The route that streams a job's graph as it grows: a line of JSON for each change. It keeps one
 * connection to the agent, which so sends each record once. */
#include "history/job_json.h"
#include "history/playback.h"
#include "live/agent.h"
#include "serve/choice.h"
#include "serve/request_process.h"
#include "serve/viewer_format.h"

#include "base/clock.h"
#include "base/text.h"

#include <sys/param.h>
#include <sys/wait.h>

enum {
    POLL_MS = 250,
    /* A large graph is drawn less often: the pause is this many times what a round took. */
    PAUSE_FACTOR = 4,
    MAX_PAUSE_MS = 10000,
    /* The last minutes are read anew each time, and change slowly. */
    RECENT_POLL_MS = 3000,
};

struct follower {
    struct choice choice;
    struct agent *agent;
    struct catalog catalog;
    struct listed_job *job;
    struct playback *playback;
    bool may_stop;
    uint64_t samples_drawn;
    struct buffer last_json;
};

static void follower_release(struct follower *follower)
{
    choice_release(&follower->choice);
    agent_free(follower->agent);
    catalog_release(&follower->catalog);
    playback_free(follower->playback);
    buffer_release(&follower->last_json);
}
DEFINE_AUTO_VALUE(follower_release, struct follower)

static struct error *send_graph(const struct profile *profile)
{
    fputs("{\"graph\":", stdout);
    TRY(output_write(&output_viewer, profile, NULL, stdout));
    puts("}");
    fflush(stdout);
    return NULL;
}

static void send_job_if_changed(struct follower *follower)
{
    AUTO(buffer_release) struct buffer json = { 0 };
    job_json(&json, follower->job);
    if (text_equal(buffer_text(&json), buffer_text(&follower->last_json)))
        return;
    printf("{\"job\":%s,\"mayStop\":%s}\n", buffer_text(&json),
           follower->may_stop ? "true" : "false");
    fflush(stdout);
    follower->last_json.size = 0;
    buffer_add(&follower->last_json, json.data, json.size);
}

static struct error *send_chosen(struct follower *follower)
{
    AUTO(profile_free) struct profile *profile = NULL;
    TRY(choice_profile(&follower->choice, &profile));
    return send_graph(profile);
}

static struct error *send_played(struct follower *follower)
{
    playback_expect_no_end(follower->playback);
    AUTO(profile_free) struct profile *profile = playback_take(follower->playback);
    struct quality *quality = &profile->info.quality;
    quality->lost = MAX(quality->lost, follower->job->quality.lost);
    filter_apply(&follower->choice.filter, profile);
    return send_graph(profile);
}

/* In a copy of this process, since taking a playback's profile uses it up, and another connection
 * takes the place of ours. */
static struct error *send_apart(struct follower *follower,
                                struct error *(*send)(struct follower *follower))
{
    pid_t pid = request_process_fork();
    if (pid == 0) {
        struct error *err = send(follower);
        _exit(err ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return error_errno("cannot draw job %s", follower->job->id);
    return status ? error_new(ERROR_FAILED, "cannot draw job %s", follower->job->id) : NULL;
}

static struct error *send_graph_if_changed(struct follower *follower)
{
    uint64_t samples = follower->job->quality.samples;
    if (follower->job->started_ns && follower->choice.last_ns)
        return send_apart(follower, send_chosen);
    if (samples == follower->samples_drawn)
        return NULL;
    follower->samples_drawn = samples;
    if (!follower->playback) {
        follower->playback = playback_new(&follower->choice.selection);
        playback_want(follower->playback, follower->job);
    }
    TRY(agent_read_events(follower->agent, playback_visitor(follower->playback)));
    return send_apart(follower, send_played);
}

static bool is_sampling(const struct listed_job *job)
{
    return !job_is_over(job) && !job_is_uploading(job);
}

static void pause_after(const struct follower *follower, uint64_t worked_ns)
{
    uint64_t least_ms = follower->choice.last_ns ? RECENT_POLL_MS : POLL_MS;
    uint64_t ms = MIN(MAX(PAUSE_FACTOR * worked_ns / NS_PER_MS, least_ms), MAX_PAUSE_MS);
    struct timespec pause = clock_timespec(ms * NS_PER_MS);
    nanosleep(&pause, NULL);
}

/* Of the job that was found last, to which the context's profile is narrowed. An agent of an
 * earlier release does not say, and may. */
static bool may_stop(void)
{
    const char *name = metrics[METRIC_JOB_STOPPABLE].name;
    pmID pmid;
    pmResult *result;
    if (pmLookupName(1, &name, &pmid) < 0 || pmFetch(1, &pmid, &result) < 0)
        return true;
    bool may = result->vset[0]->numval != 1 || result->vset[0]->vlist[0].value.lval;
    pmFreeResult(result);
    return may;
}

static struct error *follow(struct follower *follower)
{
    /* "latest" or a name may come to mean another job. */
    AUTO(free) char *id = xstrdup(follower->job->id);
    follower->choice.selection.job = id;
    follower->may_stop = may_stop();
    bool grows = !choice_has_window(&follower->choice);
    for (send_job_if_changed(follower); grows && is_sampling(follower->job);
         send_job_if_changed(follower)) {
        alarm(CALL_PATIENCE_SECONDS);
        uint64_t began_ns = clock_monotonic_ns();
        TRY(send_graph_if_changed(follower));
        pause_after(follower, clock_monotonic_ns() - began_ns);
        TRY(agent_find(follower->agent, id, &follower->catalog, &follower->job));
    }
    return send_chosen(follower);
}

struct error *answer_follow(struct call *call)
{
    const struct source *source;
    TRY(call_host(call, &source));
    AUTO(follower_release) struct follower follower = { 0 };
    TRY(choice_read(call, "", &follower.choice));
    TRY(agent_connect(&source->options, &follower.agent));
    TRY(agent_find(follower.agent, follower.choice.selection.job, &follower.catalog,
                   &follower.job));
    call_begin(call, 200, "application/x-ndjson", NULL);
    AUTO(error_free) struct error *err = follow(&follower);
    AUTO(buffer_release) struct buffer json = { 0 };
    if (err)
        json_add_error(&json, err);
    fputs(buffer_text(&json), stdout);
    return NULL;
}
