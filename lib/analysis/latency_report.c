#include "analysis/latency_report.h"

#include "base/memory.h"
#include "base/spell.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
    BAR_COLUMNS = 40
};

static const struct {
    const char *word, *key;
    double percent;
} percentiles[] = {
    { "median", "p50_ns", 50 },
    { "90%", "p90_ns", 90 },
    { "99%", "p99_ns", 99 },
    { "99.9%", "p999_ns", 99.9 },
};

struct duration_text duration_spell(uint64_t ns)
{
    static const char *const units[] = { "ns", "\u00b5s", "ms", "s" };
    double number = (double)ns;
    size_t unit = 0;
    for (; number >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        number /= 1000;
    int decimals = !unit || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
    struct duration_text out;
    snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, number, units[unit]);
    return out;
}

static void fill_rows(const struct latency *latency, struct latency_report *report)
{
    uint64_t counted = 0;
    /* Durations well within the noise share one row. */
    for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
        uint64_t from_ns = latency_bucket_ns(i);
        if (from_ns && powerof2(from_ns) && 2 * from_ns <= latency->noise_ns) {
            report->rows[0].to_ns = 2 * from_ns;
        } else if (powerof2(from_ns) && counted < latency->count) {
            report->row_count = counted ? report->row_count + 1 : 1;
            report->rows[report->row_count - 1] =
                (struct latency_row){ from_ns, MAX(2 * from_ns, 1), 0 };
        }
        if (!latency->buckets[i])
            continue;
        struct latency_row *row = &report->rows[report->row_count - 1];
        row->count += latency->buckets[i];
        counted += latency->buckets[i];
        report->most = MAX(report->most, row->count);
    }
}

static char *main_figures(const struct latency *latency)
{
    struct buffer line = { 0 };
    buffer_printf(&line, "%s: ", latency->subject);
    spell_grouped(&line, (double)latency->count);
    buffer_add_text(&line, latency->count == 1 ? " call" : " calls");
    if (!latency->count)
        return buffer_take_text(&line);
    buffer_printf(&line, ", min %s, mean %s, max %s", duration_spell(latency->min_ns).text,
                  duration_spell(latency_mean_ns(latency)).text,
                  duration_spell(latency->max_ns).text);
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        buffer_printf(&line, "%s %s %s", i ? "," : ";", percentiles[i].word,
                      duration_spell(latency_percentile_ns(latency, percentiles[i].percent)).text);
    return buffer_take_text(&line);
}

struct latency_report latency_report_of(const char *text)
{
    struct latency_report report = { 0 };
    struct latency latency;
    if (!latency_parse(text, &latency))
        return report;
    fill_rows(&latency, &report);
    report.lines[report.line_count++] = main_figures(&latency);
    if (latency.count && latency.overhead_ns)
        report.lines[report.line_count++] = xasprintf(
            "The probes slowed each call by %s. The %s of that which fell within it, give or take "
            "%s, is taken off.",
            duration_spell(latency.overhead_ns).text, duration_spell(latency.cost_ns).text,
            duration_spell(latency.noise_ns).text);
    if (latency_is_below_noise(&latency))
        report.lines[report.line_count++] = xasprintf(
            "Most calls are too fast to time: durations under %s are the probes' own noise.",
            duration_spell(latency.noise_ns).text);
    if (latency.unpaired)
        report.lines[report.line_count++] =
            xasprintf("Not seen to return, and left out: %" PRIu64 " more.", latency.unpaired);
    return report;
}

void latency_report_release(struct latency_report *report)
{
    while (report->line_count)
        free(report->lines[--report->line_count]);
}

static void add_aligned(struct buffer *out, uint64_t ns)
{
    struct duration_text spelled = duration_spell(ns);
    /* The micro sign takes two bytes. */
    buffer_printf(out, "%*s", strstr(spelled.text, "\u00b5") ? 9 : 8, spelled.text);
}

void latency_report_text(const struct latency_report *report, struct buffer *out)
{
    for (size_t i = 0; i < report->line_count; i++)
        buffer_printf(out, "%s\n", report->lines[i]);
    for (const struct latency_row *row = report->rows; row < report->rows + report->row_count;
         row++) {
        AUTO(buffer_release) struct buffer count = { 0 };
        spell_grouped(&count, (double)row->count);
        add_aligned(out, row->from_ns);
        buffer_add_text(out, " to");
        add_aligned(out, row->to_ns);
        buffer_printf(out, " %11s |", buffer_text(&count));
        for (long i = lround(ceil((double)row->count * BAR_COLUMNS / (double)report->most)); i--;)
            buffer_add_char(out, '#');
        buffer_add_char(out, '\n');
    }
}

void latency_json(const char *text, struct buffer *out)
{
    struct latency latency;
    if (!latency_parse(text, &latency)) {
        buffer_add_text(out, "null");
        return;
    }
    const struct {
        const char *key;
        uint64_t value;
    } figures[] = {
        { "count", latency.count },
        { "unpaired", latency.unpaired },
        { "sum_ns", latency.sum_ns },
        { "min_ns", latency.min_ns },
        { "mean_ns", latency_mean_ns(&latency) },
        { "max_ns", latency.max_ns },
        { "cost_ns", latency.cost_ns },
        { "noise_ns", latency.noise_ns },
        { "overhead_ns", latency.overhead_ns },
    };
    buffer_add_text(out, "{\"of\": ");
    spell_json(out, latency.subject, strlen(latency.subject));
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        buffer_printf(out, ", \"%s\": %" PRIu64, figures[i].key, figures[i].value);
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        buffer_printf(out, ", \"%s\": %" PRIu64, percentiles[i].key,
                      latency_percentile_ns(&latency, percentiles[i].percent));
    buffer_printf(out, ", \"below_noise\": %s, \"histogram\": [",
                  latency_is_below_noise(&latency) ? "true" : "false");
    struct latency_report report = { 0 };
    fill_rows(&latency, &report);
    for (size_t i = 0; i < report.row_count; i++)
        buffer_printf(
            out, "%s{\"from_ns\": %" PRIu64 ", \"to_ns\": %" PRIu64 ", \"count\": %" PRIu64 "}",
            i ? ", " : "", report.rows[i].from_ns, report.rows[i].to_ns, report.rows[i].count);
    buffer_add_text(out, "]}");
}
