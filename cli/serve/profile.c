/* The route that gives a profile, or the difference of two, in any format. */
#include "common/difference.h"
#include "serve/choice.h"
#include "serve/routes.h"
#include "serve/viewer_format.h"

#include "analysis/changes.h"
#include "analysis/describe.h"
#include "base/clock.h"
#include "base/text.h"

#define BASE "base."

static bool has_baseline(const struct call *call)
{
    ARRAY_EACH (parameter, &call->parameters)
        if (text_starts_with(parameter->name, BASE) && *parameter->value)
            return true;
    return false;
}

static struct error *load(const struct call *call, const char *prefix, struct profile **profile)
{
    AUTO(choice_release) struct choice choice = { 0 };
    TRY(choice_read(call, prefix, &choice));
    if (has_baseline(call))
        choice_keep_no_detail(&choice);
    return choice_profile(&choice, profile);
}

static void begin(struct call *call, const struct output_format *format,
                  const struct profile_info *info, const char *suffix)
{
    char time[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){ info->start_ns / NS_PER_SECOND }, &parts))
        strftime(time, sizeof(time), "%Y%m%dT%H%M%SZ", &parts);
    const char *stem = info->name ? info->name : info->host ? info->host : "profile";
    AUTO(free)
    char *name = xasprintf("%.48s-%s-%s%s%s", stem, info->kind ? info->kind->name : "stacks", time,
                           suffix, format->extension);
    call_begin(call, 200, format->media_type, format == &output_viewer ? NULL : name);
}

/* Always of shares, since two jobs or ranges are seldom equally long. */
static struct error *answer_difference(struct call *call, const struct output_format *format,
                                       struct profile *after)
{
    bool drawn = format == &output_viewer || format == &output_svg;
    if (!drawn && format != &output_folded && format != &output_top)
        return error_new(ERROR_USAGE, "a difference is written as svg, folded or top");
    AUTO(profile_free) struct profile *before = NULL;
    struct error *err = load(call, BASE, &before);
    if (err)
        return error_prefix(err, "the baseline");
    TRY(difference_prepare(before, after));
    struct noise_run runs[2] = { noise_run_of(before), noise_run_of(after) };
    AUTO(buffer_release) struct buffer text = { 0 };
    begin(call, format, &after->info, "-diff");
    if (format == &output_top) {
        AUTO(changes_release) struct changes changes = changes_between(before, after, runs, false);
        changes_describe(&changes, SIZE_MAX, &text);
        fputs(buffer_text(&text), stdout);
        return NULL;
    }
    buffer_add_text(&text, "Shares, against ");
    describe_source(before, &text);
    AUTO(difference_release)
    struct render_difference difference = difference_between(before, after, runs, true, drawn);
    struct render_options options = { .difference = &difference, .subtitle = buffer_text(&text) };
    return output_write(format, after, &options, stdout);
}

struct error *answer_profile(struct call *call)
{
    const char *name = call_parameter(call, "format");
    const struct output_format *format = name ? &output_viewer : &output_svg;
    if (name && !text_equal(name, output_viewer.name))
        TRY(output_format_named(name, &format));
    AUTO(profile_free) struct profile *profile = NULL;
    TRY(load(call, "", &profile));
    if (has_baseline(call))
        return answer_difference(call, format, profile);
    begin(call, format, &profile->info, "");
    return output_write(format, profile, NULL, stdout);
}
