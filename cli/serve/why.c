/* The route that tells which functions ran when a metric was high. */
#include "explain/why.h"
#include "common/difference.h"
#include "serve/choice.h"
#include "serve/routes.h"
#include "serve/viewer_format.h"

#include "base/text.h"

/* The page gets the findings with the graph, as finding them is most of the work. */
static struct error *answer_page(struct call *call, const struct why *why,
                                 const struct profile *profile,
                                 const struct render_options *options, const struct error *no_graph)
{
    AUTO(buffer_release) struct buffer out = { 0 };
    buffer_add_text(&out, "{\"why\":");
    why_add_json(why, &out);
    json_add_text(&out, "noGraph", no_graph ? no_graph->message : "");
    call_begin(call, 200, MEDIA_JSON, NULL);
    printf("%s,\"graph\":%s", buffer_text(&out), no_graph ? "null" : "");
    if (!no_graph)
        TRY(output_write(&output_viewer, profile, options, stdout));
    puts("}");
    return NULL;
}

static struct error *answer_graph(struct call *call, bool is_for_page, const struct why *why,
                                  struct archives *archives, const struct filter *filter)
{
    AUTO(profile_free) struct profile *profile = NULL;
    AUTO(difference_release) struct render_difference difference = { 0 };
    AUTO(error_free) struct error *err = why_compare(why, archives, filter, &profile, &difference);
    struct render_options options = { .difference = &difference };
    if (is_for_page)
        return answer_page(call, why, profile, &options, err);
    TRY(take(&err));
    call_begin(call, 200, output_svg.media_type, "why.svg");
    return output_write(&output_svg, profile, &options, stdout);
}

struct error *answer_why(struct call *call)
{
    const struct source *source;
    const char *metric, *format = call_parameter(call, "format");
    TRY(call_archive(call, &source));
    TRY(call_require(call, "metric", &metric));
    bool is_for_page = format && text_equal(format, output_viewer.name);
    if (format && !is_for_page && !text_equal(format, output_svg.name))
        return error_new(ERROR_USAGE, "why gives JSON, or with format=svg a graph");
    AUTO(choice_release) struct choice choice = { 0 };
    TRY(choice_read(call, "", &choice));
    choice_keep_no_detail(&choice);
    AUTO(archives_release) struct archives archives = { 0 };
    TRY(archives_open(&source->options, &archives));
    AUTO(why_release) struct why why = { 0 };
    TRY(why_ask(&archives, (struct why_question){ metric, .selection = choice.selection }, &why));
    if (format)
        return answer_graph(call, is_for_page, &why, &archives, &choice.filter);
    AUTO(buffer_release) struct buffer out = { 0 };
    why_add_json(&why, &out);
    call_answer_json(call, 200, &out);
    return NULL;
}
