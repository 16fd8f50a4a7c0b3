#include "explain/report.h"
#include "explain/why.h"

#include "analysis/amount.h"
#include "base/spell.h"

#include <math.h>

#define CAVEAT "This shows association, not cause: something else may drive both."

/* The mean of what the functions were compared with, in some intervals. */
static double metric_in(const struct why *why, const bool *is_chosen)
{
    const double *values = why->causes.follows_change ? why->changes : why->levels;
    double sum = 0, count = 0;
    for (size_t i = 0; is_chosen && i < why->read.activity->intervals.count; i++) {
        sum += is_chosen[i] ? values[i] : 0;
        count += is_chosen[i];
    }
    return sum / count;
}

static const char *direction(const struct why *why)
{
    if (why->causes.follows_change)
        return why->question.explains_lows ? "falling" : "rising";
    return why->question.explains_lows ? "low" : "high";
}

static void add_verdict(const struct why *why, struct buffer *out)
{
    const struct causes *causes = &why->causes;
    const struct activity *activity = why->read.activity;
    const struct cause *closest = &causes->closest;
    if (causes->verdict == CAUSES_FOUND) {
        report_add_function(out, activity, causes->all.items->attribution.function);
        buffer_printf(out, " runs more when the metric is %s.", direction(why));
    } else if (causes->verdict == CAUSES_CONSTANT) {
        buffer_add_text(out, "Nothing stands out: the metric did not change.");
    } else if (causes->verdict == CAUSES_OVERALL_LOAD) {
        buffer_printf(out,
                      "Nothing stands out: the metric moves with the overall load (correlation "
                      "%.2f), most of which is ",
                      closest->correlation);
        report_add_function(out, activity, closest->attribution.function);
        buffer_add_char(out, '.');
    } else if (closest->attribution.function) {
        buffer_add_text(out, "Nothing stands out. The closest is ");
        report_add_function(out, activity, closest->attribution.function);
        buffer_printf(out,
                      ", but chance alone gives such a match 1 time in %.0f. A longer time may "
                      "settle it.",
                      1 / closest->chance);
    } else {
        buffer_add_text(out, "Nothing stands out: no function moves with the metric more than "
                             "chance would make it.");
    }
}

static double step_seconds(const struct why *why)
{
    const interval_list *intervals = &why->read.activity->intervals;
    double all_ns = 0;
    ARRAY_EACH (interval, intervals)
        all_ns += interval->end_ns - interval->start_ns;
    return round(10 * all_ns / intervals->count / NS_PER_SECOND) / 10;
}

static void add_heading(const struct why *why, struct buffer *out)
{
    const struct causes *causes = &why->causes;
    struct window extent = archived_activity_extent(&why->read);
    AUTO(buffer_release) struct buffer high = { 0 }, low = { 0 }, functions = { 0 };
    spell_grouped(&functions, causes->functions);
    report_line(out, "%s from %s to %s: %zu intervals of %g s, %s functions", why->question.metric,
                pcp_time(extent.start_ns).text, pcp_time(extent.end_ns).text, causes->intervals,
                step_seconds(why), buffer_text(&functions));
    if (!causes->is_high)
        return;
    size_t count = 0;
    for (size_t i = 0; i < why->read.activity->intervals.count; i++)
        count += causes->is_high[i];
    spell_amount(&high, metric_in(why, causes->is_high), UNIT_COUNT);
    spell_amount(&low, metric_in(why, causes->is_low), UNIT_COUNT);
    report_line(out, "It is %s in %zu of them: %s%s%s%s on average, against %s in the others.",
                direction(why), count, buffer_text(&high), *why->series.units ? " " : "",
                why->series.units, causes->follows_change ? " a second" : "", buffer_text(&low));
}

static void add_cause(const struct why *why, size_t rank, const struct cause *cause,
                      struct buffer *out)
{
    const struct activity *activity = why->read.activity;
    AUTO(buffer_release) struct buffer name = { 0 }, path = { 0 }, high = { 0 }, low = { 0 };
    report_add_function(&name, activity, cause->attribution.function);
    report_add_path(&path, activity, &cause->attribution);
    report_add_rate(&high, &why->read, cause->attribution.high);
    report_add_rate(&low, &why->read, cause->attribution.low);
    report_line(out, "%2zu. %s", rank, buffer_text(&name));
    report_line(out, "    %s %s when the metric is %s, else %s; correlation %.2f",
                buffer_text(&high), report_unit(&why->read), direction(why), buffer_text(&low),
                cause->correlation);
    if (path.size)
        report_line(out, "    %s", buffer_text(&path));
}

void why_add_text(const struct why *why, struct buffer *out)
{
    add_heading(why, out);
    buffer_add_char(out, '\n');
    ARRAY_EACH (cause, &why->causes.all)
        add_cause(why, cause - why->causes.all.items + 1, cause, out);
    AUTO(buffer_release) struct buffer verdict = { 0 };
    add_verdict(why, &verdict);
    if (why->causes.all.count)
        buffer_add_text(out, "\n" CAVEAT "\n");
    else
        report_line(out, "%s", buffer_text(&verdict));
}

static json_t *high_periods(const struct why *why)
{
    const interval_list *intervals = &why->read.activity->intervals;
    const bool *is_high = why->causes.is_high;
    json_t *periods = json_array();
    for (size_t first = 0, last; is_high && first < intervals->count; first = last + 1) {
        last = first;
        if (!is_high[first])
            continue;
        while (last + 1 < intervals->count && is_high[last + 1] &&
               intervals->items[last].end_ns == intervals->items[last + 1].start_ns)
            last++;
        json_array_append_new(periods,
                              json_pack("{soso}", "start",
                                        report_json_time(intervals->items[first].start_ns), "end",
                                        report_json_time(intervals->items[last].end_ns)));
    }
    return periods;
}

static json_t *cause_json(const struct why *why, const struct cause *cause)
{
    const struct archived_activity *read = &why->read;
    json_t *object = report_json_attribution(read->activity, &cause->attribution);
    json_object_update_new(
        object, json_pack("{sssosososo}", "follows", why->causes.follows_change ? "rise" : "level",
                          "correlation", report_json_number(cause->correlation), "chance",
                          report_json_number(cause->chance), "high",
                          report_json_number(report_rate(read, cause->attribution.high)), "low",
                          report_json_number(report_rate(read, cause->attribution.low))));
    return object;
}

void why_add_json(const struct why *why, struct buffer *out)
{
    const struct causes *causes = &why->causes;
    struct window extent = archived_activity_extent(&why->read);
    AUTO(buffer_release) struct buffer verdict = { 0 };
    add_verdict(why, &verdict);
    json_t *list = json_array();
    ARRAY_EACH (cause, &causes->all)
        json_array_append_new(list, cause_json(why, cause));
    /* clang-format off */
    report_add_json(out, json_pack("{sososososfsIsIsssosssbsososo}",
        "metric", report_json_text(why->question.metric),
        "units", report_json_text(why->series.units),
        "start", report_json_time(extent.start_ns),
        "end", report_json_time(extent.end_ns),
        "step_seconds", step_seconds(why),
        "intervals", (json_int_t)causes->intervals,
        "functions_tried", (json_int_t)causes->functions,
        "unit", report_unit(&why->read),
        "verdict", report_json_text(buffer_text(&verdict)),
        "caveat", CAVEAT,
        "follows_load", causes->verdict == CAUSES_OVERALL_LOAD,
        "causes", list,
        "high_periods", high_periods(why),
        "notes", report_json_notes(&why->read)));
    /* clang-format on */
}
