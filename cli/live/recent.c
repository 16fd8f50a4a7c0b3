#include "live/recent.h"

#include "history/playback.h"

#include "base/duration.h"
#include "base/text.h"

#include <sys/param.h>

struct error *recent_parse(const char *text, uint64_t *span_ns)
{
    if (!duration_parse(text, NS_PER_SECOND, span_ns) || *span_ns < NS_PER_SECOND ||
        *span_ns > REQUEST_MAX_SECONDS * NS_PER_SECOND)
        return error_new(
            ERROR_USAGE,
            "--last %.40s is out of range: give a time from 1s to 7d, such as 90s or 5min", text);
    return NULL;
}

static bool continues(const struct listed_job *job, const struct listed_job *earlier)
{
    return earlier->started_ns && earlier->ended_ns && text_equal(earlier->request, job->request) &&
           text_equal(earlier->owner, job->owner) &&
           (!job->started_ns || earlier->ended_ns <= job->started_ns);
}

struct error *recent_profile(struct agent *agent, const char *word, uint64_t span_ns,
                             const struct filter *filter, struct profile **profile)
{
    struct recent_part part = { word, .span_ns = span_ns, .window = WINDOW_OPEN };
    return recent_part_profile(agent, part, filter, profile);
}

struct error *recent_part_profile(struct agent *agent, struct recent_part part,
                                  const struct filter *filter, struct profile **profile)
{
    AUTO(catalog_release) struct catalog found = { 0 }, all = { 0 };
    struct listed_job *job;
    uint64_t end_ns;
    TRY(agent_find(agent, part.job, &found, &job));
    TRY(agent_time(agent, &end_ns));
    if (*job->name && (part.with_earlier_jobs || text_equal(part.job, job->name)))
        TRY(agent_list(agent, &all));
    if (job->started_ns && job->ended_ns)
        end_ns = job->ended_ns;

    AUTO(request_free) struct request *no_keys = request_new();
    struct selection selection = selection_of(no_keys, filter);
    selection.window = part.window;
    if (part.span_ns)
        selection.window.start_ns = end_ns - MIN(end_ns, part.span_ns);
    window_narrow(&selection.window, filter, selection.window.start_ns);
    AUTO(playback_free) struct playback *playback = playback_new(&selection);
    bool any = job->started_ns;
    ARRAY_EACH (earlier, &all.jobs) {
        if (!continues(job, *earlier) || (*earlier)->ended_ns < selection.window.start_ns)
            continue;
        playback_want(playback, *earlier);
        any = true;
    }
    if (!any)
        return job_no_profile(job);
    if (job->started_ns)
        playback_want(playback, job);
    TRY(agent_read_events(agent, playback_visitor(playback)));
    if (job->started_ns && job_is_over(job) && !playback_saw_any(playback, job->id))
        return error_new(ERROR_NOT_FOUND,
                         "the agent has no event records of job %s: get all of it, without --last, "
                         "or replay an archive",
                         job->id);
    playback_expect_no_end(playback);
    *profile = playback_take(playback);
    return NULL;
}
