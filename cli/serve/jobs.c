/* The routes that list, start and stop jobs. */
#include "archive/job_search.h"
#include "history/job_json.h"
#include "live/agent_jobs.h"
#include "serve/choice.h"
#include "serve/routes.h"

#include "base/clock.h"
#include "base/spell.h"

static struct error *list(const struct source *source, struct window window,
                          struct catalog *catalog)
{
    AUTO(agent_free) struct agent *agent = NULL;
    AUTO(archives_release) struct archives archives = { 0 };
    if (!source->is_archive) {
        TRY(agent_connect(&source->options, &agent));
        return agent_list(agent, catalog);
    }
    TRY(archives_open(&source->options, &archives));
    return job_search_list(&archives, window, catalog);
}

/* One that has not begun, or not ended, may yet. */
static bool may_meet(const struct listed_job *job, struct window window)
{
    return job->started_ns < window.end_ns && (!job->ended_ns || job->ended_ns >= window.start_ns);
}

/* A job's start and end do not tell when pmlogger was there to record it. */
static void add_logged(struct buffer *out, const struct listed_job *job)
{
    json_separate(out);
    spell_json(out, job->id, strlen(job->id));
    buffer_add_text(out, ":[");
    ARRAY_EACH (run, &job->seen.runs) {
        json_separate(out);
        buffer_printf(out, "{\"from\":%llu,\"to\":%llu}", run->first_ns / NS_PER_MS,
                      run->last_ns / NS_PER_MS + 1);
    }
    buffer_add_char(out, ']');
}

struct error *answer_jobs(struct call *call)
{
    const struct source *source;
    struct window window = WINDOW_OPEN;
    TRY(call_source(call, "source", &source));
    TRY(choice_read_window(call, "", &window));
    AUTO(catalog_release) struct catalog catalog = { 0 };
    TRY(list(source, window, &catalog));
    AUTO(buffer_release) struct buffer out = { 0 }, logged = { 0 };
    buffer_add_text(&out, "{\"jobs\":[");
    ARRAY_EACH (job, &catalog.jobs) {
        if (!may_meet(*job, window))
            continue;
        json_separate(&out);
        job_json(&out, *job);
        if (source->is_archive)
            add_logged(&logged, *job);
    }
    buffer_printf(&out, "],\"logged\":{%s}}", buffer_text(&logged));
    call_answer_json(call, 200, &out);
    return NULL;
}

static struct error *answer_with_job(struct call *call, unsigned status, struct agent *agent,
                                     const char *id)
{
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    TRY(agent_find(agent, id, &catalog, &job));
    AUTO(buffer_release) struct buffer out = { 0 };
    buffer_add_text(&out, "{\"job\":");
    job_json(&out, job);
    buffer_add_char(&out, '}');
    call_answer_json(call, status, &out);
    return NULL;
}

struct error *answer_start(struct call *call)
{
    const struct source *source;
    TRY(call_host(call, &source));
    if (strlen(buffer_text(&call->body)) != call->body.size)
        return error_new(ERROR_USAGE, "a request is text, and may hold no NUL");
    AUTO(request_free) struct request *request = request_new();
    TRY(request_parse(request, buffer_text(&call->body)));
    AUTO(agent_free) struct agent *agent = NULL;
    TRY(agent_connect(&source->options, &agent));
    AUTO(buffer_release) struct buffer id = { 0 };
    TRY(remote_start(agent, request, &id));
    return answer_with_job(call, 201, agent, buffer_text(&id));
}

struct error *answer_stop(struct call *call)
{
    const struct source *source;
    const char *word;
    TRY(call_host(call, &source));
    TRY(call_require(call, "job", &word));
    AUTO(agent_free) struct agent *agent = NULL;
    TRY(agent_connect(&source->options, &agent));
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    TRY(agent_find(agent, word, &catalog, &job));
    TRY(remote_stop(agent, job->id));
    return answer_with_job(call, 200, agent, job->id);
}
