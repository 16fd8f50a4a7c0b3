/* The route that gives an archive's extent, and the host's CPU use within it. */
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

static void add_series(struct buffer *out, const char *name, const double *values, size_t count)
{
    json_separate(out);
    buffer_printf(out, "\"%s\":[", name);
    for (size_t i = 0; i < count; i++) {
        json_separate(out);
        if (isfinite(values[i]))
            buffer_printf(out, "%.1f", values[i]);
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
        add_series(out, "user", use->user, use->count);
        add_series(out, "system", use->system, use->count);
        buffer_add_char(out, '}');
    }
    return any;
}

static void add_note(struct buffer *out, const char *note)
{
    json_separate(out);
    spell_json(out, note, strlen(note));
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
    bool has_cpu = add_cpu(&out, &archives, window);
    buffer_add_text(&out, ",\"notes\":[");
    if (!has_cpu)
        add_note(&out, NOT_LOGGED);
    ARRAY_EACH (problem, &archives.problems)
        add_note(&out, *problem);
    buffer_add_text(&out, "]}");
    call_answer_json(call, 200, &out);
    return NULL;
}
