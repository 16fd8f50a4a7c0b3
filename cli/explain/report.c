#include "explain/report.h"

#include "analysis/amount.h"
#include "base/spell.h"
#include "base/text.h"

#include <math.h>
#include <stdarg.h>

enum {
    SHOWN_CALLERS = 4,
    SHOWN_CALLEES = 3,
};

const char *report_unit(const struct archived_activity *read)
{
    if (!read->kind || read->kind->unit == UNIT_COUNT)
        return "events/s";
    return read->kind->unit == UNIT_BYTES ? "bytes/s"
           : read->kind == profile_kinds  ? "CPUs"
                                          : "threads";
}

double report_rate(const struct archived_activity *read, double weight_per_second)
{
    bool is_time = read->kind && read->kind->unit == UNIT_NANOSECONDS;
    return is_time ? weight_per_second / NS_PER_SECOND : weight_per_second;
}

void report_add_rate(struct buffer *out, const struct archived_activity *read,
                     double weight_per_second)
{
    double rate = report_rate(read, weight_per_second);
    if (rate < 10)
        buffer_printf(out, "%.*f", rate >= 0.0005 && rate < 0.0995 ? 3 : 2, rate);
    else
        spell_amount(out, rate, UNIT_COUNT);
}

void report_add_function(struct buffer *out, const struct activity *activity, item_id function)
{
    item_id process = activity->items.items[function].process;
    attribution_spell(out, attribution_function(activity, function));
    if (process != function)
        buffer_printf(out, " in %s", attribution_function(activity, process)->name);
}

void report_add_path(struct buffer *out, const struct activity *activity,
                     const struct attribution *attribution)
{
    size_t depth, named = 0, callers = 0;
    AUTO(free) name_id *names = attribution_path(activity, attribution->path, &depth);
    for (size_t at = 0; at < depth; at++)
        named = names[at] == activity->items.items[attribution->function].name ? at : named;
    AUTO(free) bool *is_shown = xcalloc(depth + 1, sizeof(*is_shown));
    bool is_language = depth && activity->functions.items[names[named]].is_language;
    for (size_t at = named; at > 0 && callers <= SHOWN_CALLERS; at--) {
        const struct named_function *caller = &activity->functions.items[names[at]];
        is_shown[at] = at == named || (caller->origin > CODE_SYSTEM && !caller->is_unnamed &&
                                       caller->is_language == is_language);
        callers += is_shown[at];
    }
    for (size_t at = named + 1, callees = 0; at < depth && callees < SHOWN_CALLEES; at++) {
        const struct named_function *callee = &activity->functions.items[names[at]];
        callees += is_shown[at] = !callee->is_unnamed && *callee->name != '_' && callee->origin;
    }
    for (size_t at = 1, last = 0; at < depth; at++) {
        if (!is_shown[at])
            continue;
        if (!last)
            buffer_add_text(out, activity->functions.items[names[0]].name);
        bool skips = last ? at > last + 1 : callers > SHOWN_CALLERS;
        buffer_printf(out, "%s > %s", skips ? " > ..." : "",
                      activity->functions.items[names[at]].name);
        last = at;
    }
}

void report_line(struct buffer *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *text = xvasprintf(format, args);
    va_end(args);
    text_add_printable(out, text);
    buffer_add_char(out, '\n');
}

json_t *report_json_text(const char *text)
{
    if (!text)
        return json_null();
    AUTO(buffer_release) struct buffer quoted = { 0 };
    spell_json(&quoted, text, strlen(text));
    return json_loadb(quoted.data, quoted.size, JSON_DECODE_ANY, NULL);
}

json_t *report_json_time(uint64_t wall_ns)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    spell_time(&text, wall_ns);
    return json_string(buffer_text(&text));
}

json_t *report_json_number(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *report_json_notes(const struct archived_activity *read)
{
    json_t *notes = json_array();
    ARRAY_EACH (note, &read->notes)
        json_array_append_new(notes, report_json_text(*note));
    return notes;
}

json_t *report_json_attribution(const struct activity *activity,
                                const struct attribution *attribution)
{
    if (!attribution->function)
        return json_pack("{snsnsnsn}", "function", "file", "process", "path");
    json_t *path = json_array();
    size_t depth;
    AUTO(free) name_id *names = attribution_path(activity, attribution->path, &depth);
    for (size_t at = 0; at < depth; at++) {
        AUTO(buffer_release) struct buffer frame = { 0 };
        attribution_spell(&frame, &activity->functions.items[names[at]]);
        json_array_append_new(path, report_json_text(buffer_text(&frame)));
    }
    const struct named_function *function = attribution_function(activity, attribution->function);
    item_id process = activity->items.items[attribution->function].process;
    return json_pack("{sosososo}", "function", report_json_text(function->name), "file",
                     report_json_text(function->file), "process",
                     report_json_text(attribution_function(activity, process)->name), "path", path);
}

void report_add_json(struct buffer *out, json_t *value)
{
    AUTO(free) char *text = json_dumps(value, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(4));
    json_decref(value);
    if (!text)
        out_of_memory();
    buffer_printf(out, "%s\n", text);
}
