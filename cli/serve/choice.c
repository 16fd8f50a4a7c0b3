#include "serve/choice.h"

#include "archive/job_search.h"
#include "live/agent_jobs.h"
#include "live/recent.h"

#include "base/clock.h"
#include "base/text.h"

struct parameter_name {
    char text[32];
};

static struct parameter_name name_of(const char *prefix, const char *word)
{
    struct parameter_name name;
    snprintf(name.text, sizeof(name.text), "%s%s", prefix, word);
    return name;
}

struct error *choice_read_window(const struct call *call, const char *prefix, struct window *window)
{
    TRY(call_time(call, name_of(prefix, "from").text, &window->start_ns));
    TRY(call_time(call, name_of(prefix, "to").text, &window->end_ns));
    if (window->end_ns <= window->start_ns)
        return error_new(ERROR_USAGE, "the range is empty: %sto must come after %sfrom", prefix,
                         prefix);
    return NULL;
}

struct error *choice_read(const struct call *call, const char *prefix, struct choice *choice)
{
    choice->keys = request_new();
    choice->selection = selection_of(choice->keys);
    choice->selection.job = call_parameter(call, name_of(prefix, "job").text);
    TRY(call_source(call, name_of(prefix, "source").text, &choice->source));
    TRY(choice_read_window(call, prefix, &choice->selection.window));
    const char *keys = call_parameter(call, name_of(prefix, "keys").text);
    if (keys)
        TRY(request_parse(choice->keys, keys));
    TRY(selection_check_keys(choice->keys));
    const char *last = call_parameter(call, name_of(prefix, "last").text);
    uint64_t seconds = 0;
    if (last && (choice->source->is_archive || !text_to_u64(last, &seconds) || !seconds ||
                 seconds > REQUEST_MAX_SECONDS))
        return error_new(ERROR_USAGE, "%slast needs a host, and whole seconds from 1 to %d", prefix,
                         REQUEST_MAX_SECONDS);
    choice->last_ns = seconds * NS_PER_SECOND;
    struct window window = choice->selection.window;
    if (!choice->source->is_archive &&
        (!choice->selection.job || keys || window.start_ns || window.end_ns != UINT64_MAX))
        return error_new(ERROR_USAGE, "a host's profile needs %sjob, and takes no from, to or keys",
                         prefix);
    return NULL;
}

struct error *choice_profile(const struct choice *choice, struct profile **profile)
{
    static const struct filter whole;
    if (choice->source->is_archive) {
        AUTO(archives_release) struct archives archives = { 0 };
        TRY(archives_open(&choice->source->options, &archives));
        return job_search_replay(&archives, choice->selection, &whole, profile);
    }
    AUTO(agent_free) struct agent *agent = NULL;
    TRY(agent_connect(&choice->source->options, &agent));
    if (choice->last_ns)
        return recent_profile(agent, choice->selection.job, choice->last_ns, &whole, profile);
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    TRY(agent_find(agent, choice->selection.job, &catalog, &job));
    return remote_profile(agent, job, &whole, profile);
}

void choice_release(struct choice *choice)
{
    request_free(choice->keys);
}

struct window window_in_whole_seconds(struct window window)
{
    return (struct window){ window.start_ns / NS_PER_SECOND * NS_PER_SECOND,
                            (window.end_ns + NS_PER_SECOND - 1) / NS_PER_SECOND * NS_PER_SECOND };
}
