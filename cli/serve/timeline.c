/* The routes that give an archive's extent, with the host's CPU use or any metric within it. */
#include "archive/metric_series.h"
#include "serve/choice.h"
#include "serve/cpu_use.h"
#include "serve/routes.h"

#include "base/clock.h"
#include "base/spell.h"

#include <math.h>

/* Of weeks of archives, most of them compressed, only the last day is read unless more is asked. */
#define LONGEST_WHOLE_NS (NS_PER_DAY * 3 / 2)

#define NOT_LOGGED                                                                                 \
    "CPU use was not logged here: add kernel.all.cpu to pmlogger's configuration. Ranges can "     \
    "still be chosen."

static void add_window(struct buffer *out, struct window window)
{
    buffer_printf(out, "\"from\":%llu,\"to\":%llu", window.start_ns / NS_PER_MS,
                  window.end_ns / NS_PER_MS);
}

static void add_series(struct buffer *out, const char *name, const double *values, size_t count,
                       bool are_percentages)
{
    json_separate(out);
    buffer_printf(out, "\"%s\":[", name);
    for (size_t i = 0; i < count; i++) {
        json_separate(out);
        if (isfinite(values[i]))
            buffer_printf(out, are_percentages ? "%.1f" : "%.7g", values[i]);
        else
            buffer_add_text(out, "null");
    }
    buffer_add_char(out, ']');
}

/* Returns false if there is nothing to show. */
static bool add_cpu(struct buffer *out, const struct archives *archives, struct window window)
{
    AUTO(free) struct cpu_use *use = xcalloc(1, sizeof(*use));
    use->count = CPU_USE_MAX_POINTS;
    cpu_use_read(archives, window, use);
    bool any = false;
    for (size_t i = 0; i < use->count; i++)
        any |= isfinite(use->user[i]);
    buffer_printf(out, ",\"cpu\":%s", any ? "{" : "null");
    if (any) {
        add_series(out, "user", use->user, use->count, true);
        add_series(out, "system", use->system, use->count, true);
        buffer_add_char(out, '}');
    }
    return any;
}

/* Returns why there is nothing to show, or NULL. The timeline is of use without it. */
static struct error *add_metric(struct buffer *out, const struct archives *archives,
                                struct window window, const char *metric)
{
    buffer_add_text(out, ",\"cpu\":null");
    AUTO(metric_series_release) struct metric_series series = { 0 };
    TRY(metric_series_read(archives, metric, window, &series));
    if (!series.steps.count)
        return error_new(ERROR_NOT_FOUND, "%.200s has no values in this time", metric);
    AUTO(free) double *values = xcalloc(CPU_USE_MAX_POINTS, sizeof(*values));
    metric_series_resample(&series, window, CPU_USE_MAX_POINTS, values);
    buffer_printf(out, ",\"series\":{\"instances\":%zu", series.instances);
    json_add_text(out, "units", series.units);
    add_series(out, "values", values, CPU_USE_MAX_POINTS, false);
    buffer_add_char(out, '}');
    return NULL;
}

static void add_item(struct buffer *out, const char *text)
{
    json_separate(out);
    spell_json(out, text, strlen(text));
}

static int by_text(const void *left, const void *right, void *names)
{
    return strcmp(names_text(names, *(const name_id *)left),
                  names_text(names, *(const name_id *)right));
}

struct error *answer_metrics(struct call *call)
{
    const struct source *source;
    struct window window = WINDOW_OPEN;
    TRY(call_archive(call, &source));
    TRY(choice_read_window(call, "", &window));
    AUTO(archives_release) struct archives archives = { 0 };
    TRY(archives_open(&source->options, &archives));
    AUTO(names_free) struct names *names = names_new();
    metric_series_list(&archives, window, names);
    AUTO(free) name_id *order = xcalloc(names_count(names), sizeof(*order));
    for (name_id id = 0; id < names_count(names); id++)
        order[id] = id;
    qsort_r(order, names_count(names), sizeof(*order), by_text, names);
    AUTO(buffer_release) struct buffer out = { 0 };
    buffer_add_text(&out, "{\"metrics\":[");
    for (size_t i = 1; i < names_count(names); i++)
        add_item(&out, names_text(names, order[i]));
    buffer_add_text(&out, "]}");
    call_answer_json(call, 200, &out);
    return NULL;
}

struct error *answer_timeline(struct call *call)
{
    const struct source *source;
    TRY(call_archive(call, &source));
    AUTO(archives_release) struct archives archives = { 0 };
    TRY(archives_open(&source->options, &archives));
    struct window span = archives_span(&archives);
    struct window extent =
        window_in_whole_seconds((struct window){ span.start_ns, span.end_ns + 1 });
    struct window window = extent;
    if (!call_parameter(call, "to") && extent.end_ns - extent.start_ns > LONGEST_WHOLE_NS)
        window.start_ns = extent.end_ns - NS_PER_DAY;
    TRY(choice_read_window(call, "", &window));

    AUTO(buffer_release) struct buffer out = { 0 };
    buffer_add_text(&out, "{\"archive\":{");
    add_window(&out, extent);
    buffer_add_text(&out, "},");
    add_window(&out, window);
    json_add_text(&out, "host", archives.all.items[0].host);
    const char *metric = call_parameter(call, "metric");
    AUTO(error_free)
    struct error *err = metric ? add_metric(&out, &archives, window, metric) : NULL;
    bool lacks_cpu = !metric && !add_cpu(&out, &archives, window);
    buffer_add_text(&out, ",\"notes\":[");
    if (err || lacks_cpu)
        add_item(&out, err ? err->message : NOT_LOGGED);
    ARRAY_EACH (problem, &archives.problems)
        add_item(&out, *problem);
    buffer_add_text(&out, "]}");
    call_answer_json(call, 200, &out);
    return NULL;
}
