/* Pyroscope's older routes, by which Profiles Drilldown compares profiles and exports them. */
#include "serve/question.h"
#include "serve/routes.h"

#include "base/duration.h"
#include "base/spell.h"
#include "base/text.h"

#include <inttypes.h>
#include <sys/param.h>

/* A side of a graph: TYPE{LABELS} and two times. */
struct side {
    Querier__GraphRequest request;
    char *type;
};

static void side_release(struct side *side)
{
    free(side->type);
}
DEFINE_AUTO_VALUE(side_release, struct side)

/* "now", "now-15m", or a time since 1970 whose length tells its unit. */
static struct error *take_time(const struct call *call, const char *name, int64_t *ms)
{
    const char *text = call_parameter(call, name) ?: "now";
    uint64_t number = 0, now_ns = clock_wall_ns();
    if (text_equal(text, "now") ||
        (text_starts_with(text, "now-") &&
         duration_parse(text + strlen("now-"), DURATION_NEEDS_UNIT, &number))) {
        *ms = (now_ns - MIN(now_ns, number)) / NS_PER_MS;
        return NULL;
    }
    if (!text_to_u64(text, &number))
        return error_new(ERROR_USAGE, "%s must be a time since 1970, now, or such as now-15m",
                         name);
    number *= number < 100000000000 ? 1000 : 1;
    while (number >= 100000000000000)
        number /= 1000;
    *ms = (int64_t)number;
    return NULL;
}

static struct error *take_side(const struct call *call, const char *const names[3],
                               struct side *side)
{
    Querier__GraphRequest *request = &side->request;
    const char *query,
        *most = call_parameter(call, "maxNodes") ?: call_parameter(call, "max-nodes");
    TRY(call_require(call, names[0], &query));
    request->profile_typeid = side->type = xstrndup(query, strcspn(query, "{ "));
    request->label_selector = (char *)query + strlen(side->type);
    request->max_nodes = strtoll(most ?: "0", NULL, 10);
    TRY(take_time(call, names[1], &request->start));
    return take_time(call, names[2], &request->end);
}

static void add_number(struct buffer *out, uint64_t number)
{
    json_separate(out);
    spell_u64(out, number);
}

static bool part_is(const char *type, unsigned index, const char *text)
{
    struct cursor part = question_type_part(type, index);
    return part.size == strlen(text) && memcmp(part.data, text, part.size) == 0;
}

/* This format has no unit of time, only samples and their rate. */
static void add_metadata(struct buffer *out, const struct bars *bars, const char *type)
{
    bool is_time = part_is(type, TYPE_SAMPLE_UNIT, "nanoseconds");
    struct cursor name = question_type_part(type, TYPE_SAMPLE);
    buffer_printf(out,
                  "\"metadata\":{\"sampleRate\":%llu,\"name\":", is_time ? NS_PER_SECOND : 100);
    spell_json(out, (const char *)name.data, name.size);
    json_add_text(out, "format", bars->sides == 2 ? "double" : "single");
    json_add_text(out, "units",
                  is_time                                    ? "samples"
                  : part_is(type, TYPE_SAMPLE_UNIT, "bytes") ? "bytes"
                                                             : "objects");
    buffer_add_char(out, '}');
}

static struct error *answer(struct call *call, const struct side *left, const struct side *right)
{
    if (!text_equal(call_parameter(call, "format") ?: "json", "json") ||
        !text_equal(call_parameter(call, "aggregation") ?: "sum", "sum"))
        return error_new(ERROR_UNSUPPORTED, "the format must be json, and the aggregation sum");
    AUTO(bars_release) struct bars bars = { 0 };
    TRY(question_bars(call, &left->request, right ? &right->request : NULL, &bars));
    AUTO(buffer_release) struct buffer out = { 0 };
    buffer_add_text(&out, "{\"version\":1,\"flamebearer\":{\"names\":[");
    ARRAY_EACH (name, &bars.names) {
        json_separate(&out);
        spell_json(&out, *name, strlen(*name));
    }
    buffer_add_text(&out, "],\"levels\":[");
    for (size_t next = 0; next < bars.all.count;) {
        buffer_add_text(&out, next ? ",[" : "[");
        next = bars_level(&bars, next, add_number, &out);
        buffer_add_char(&out, ']');
    }
    const int64_t *totals = bars.all.items->total;
    buffer_printf(&out, "],\"numTicks\":%" PRId64 ",\"maxSelf\":%" PRId64 "},",
                  totals[0] + totals[1], bars_max_self(&bars));
    if (right)
        buffer_printf(&out, "\"leftTicks\":%" PRId64 ",\"rightTicks\":%" PRId64 ",", totals[0],
                      totals[1]);
    add_metadata(&out, &bars, left->type);
    buffer_add_char(&out, '}');
    call_answer_json(call, 200, &out);
    return NULL;
}

struct error *answer_render(struct call *call)
{
    AUTO(side_release) struct side side = { 0 };
    TRY(take_side(call, (const char *[]){ "query", "from", "until" }, &side));
    return answer(call, &side, NULL);
}

struct error *answer_render_diff(struct call *call)
{
    AUTO(side_release) struct side left = { 0 }, right = { 0 };
    TRY(take_side(call, (const char *[]){ "leftQuery", "leftFrom", "leftUntil" }, &left));
    TRY(take_side(call, (const char *[]){ "rightQuery", "rightFrom", "rightUntil" }, &right));
    return answer(call, &left, &right);
}
