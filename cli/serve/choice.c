#include "serve/choice.h"

#include "archive/job_search.h"
#include "live/agent_jobs.h"
#include "live/recent.h"
#include "serve/viewer_format.h"

#include "base/clock.h"
#include "base/text.h"
#include "export/output.h"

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

static struct error *read_view(const struct call *call, const char *prefix, const char *keys,
                               struct choice *choice)
{
    struct view *view = &choice->filter.view;
    AUTO(buffer_release) struct buffer word = { 0 };
    while (keys && keys[strspn(keys, " \t\r\n")]) {
        word.size = 0;
        TRY(request_next_word(&keys, &word));
        TRY(selection_add_word(choice->keys, view, buffer_text(&word)));
    }
    const char *group = call_parameter(call, name_of(prefix, "group").text);
    const char *format = call_parameter(call, "format");
    choice->filter.keeps_everything = !format || text_equal(format, output_pprof.name) ||
                                      text_equal(format, output_svg.name) ||
                                      text_equal(format, output_viewer.name);
    if (group)
        TRY(view_add_groups(view, group));
    return view_check_labels(view, NULL);
}

struct error *choice_read(const struct call *call, const char *prefix, struct choice *choice)
{
    choice->keys = request_new();
    const char *keys = call_parameter(call, name_of(prefix, "keys").text);
    TRY(read_view(call, prefix, keys, choice));
    choice->selection = selection_of(choice->keys, &choice->filter);
    choice->selection.job = call_parameter(call, name_of(prefix, "job").text);
    TRY(call_source(call, name_of(prefix, "source").text, &choice->source));
    TRY(choice_read_window(call, prefix, &choice->selection.window));
    if (choice->source->is_archive)
        selection_take_conditions(&choice->selection, &choice->filter, &choice->where);
    const char *last = call_parameter(call, name_of(prefix, "last").text);
    uint64_t seconds = 0;
    if (last && (choice->source->is_archive || !text_to_u64(last, &seconds) || !seconds ||
                 seconds > REQUEST_MAX_SECONDS))
        return error_new(ERROR_USAGE, "%slast needs a host, and whole seconds from 1 to %d", prefix,
                         REQUEST_MAX_SECONDS);
    choice->last_ns = seconds * NS_PER_SECOND;
    if (!choice->source->is_archive &&
        (!choice->selection.job || choice->keys->name || request_has(choice->keys, KEY_KIND)))
        return error_new(ERROR_USAGE,
                         "a host's profile needs %sjob, and takes no kind= or name=", prefix);
    if (last && choice_has_window(choice))
        return error_new(ERROR_USAGE, "give %slast, or from and to, but not both", prefix);
    return NULL;
}

void choice_keep_no_detail(struct choice *choice)
{
    choice->filter.keeps_everything = choice->selection.detail.everything = false;
}

bool choice_has_window(const struct choice *choice)
{
    return choice->selection.window.start_ns || choice->selection.window.end_ns != UINT64_MAX;
}

static struct error *read_part(const struct choice *choice, struct agent *agent,
                               struct profile **out)
{
    struct recent_part part = { choice->selection.job, true, choice->last_ns,
                                choice->selection.window };
    AUTO(profile_free) struct profile *profile = NULL;
    TRY(recent_part_profile(agent, part, &choice->filter, &profile));
    if (!choice->last_ns && !profile->info.quality.samples)
        return error_new(ERROR_NOT_FOUND,
                         "the agent has no samples of that time: it holds only the last minutes, "
                         "so choose that time in an archive");
    *out = take(&profile);
    return NULL;
}

static struct error *read_profile(const struct choice *choice, struct profile **profile)
{
    if (choice->source->is_archive) {
        AUTO(archives_release) struct archives archives = { 0 };
        TRY(archives_open(&choice->source->options, &archives));
        return job_search_replay(&archives, choice->selection, &choice->filter, profile);
    }
    AUTO(agent_free) struct agent *agent = NULL;
    TRY(agent_connect(&choice->source->options, &agent));
    if (choice->last_ns || choice_has_window(choice))
        return read_part(choice, agent, profile);
    AUTO(catalog_release) struct catalog catalog = { 0 };
    struct listed_job *job;
    TRY(agent_find(agent, choice->selection.job, &catalog, &job));
    return remote_profile(agent, job, &choice->filter, profile);
}

struct error *choice_profile(const struct choice *choice, struct profile **profile)
{
    TRY(read_profile(choice, profile));
    filter_apply(&choice->filter, *profile);
    return NULL;
}

void choice_release(struct choice *choice)
{
    filter_release(&choice->filter);
    conditions_release(&choice->where);
    request_free(choice->keys);
}

struct window window_in_whole_seconds(struct window window)
{
    return (struct window){ window.start_ns / NS_PER_SECOND * NS_PER_SECOND,
                            (window.end_ns + NS_PER_SECOND - 1) / NS_PER_SECOND * NS_PER_SECOND };
}
