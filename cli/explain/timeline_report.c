#include "common/shell_word.h"
#include "explain/report.h"
#include "explain/timeline.h"

#include "analysis/amount.h"

#include <math.h>
#include <sys/param.h>

enum {
    CHART_ROWS = 8,
    EIGHTHS = 8,
    AXIS_COLUMNS = 8,
    LABEL_DISTANCE = 18,
    MOST_POINTS = 1440,
};

static uint64_t end_of(const struct timeline *timeline)
{
    return timeline->start_ns + timeline->count * timeline->step_ns;
}

/* Of the steps that are known, or else NAN. */
static double mean_load(const struct timeline *timeline, size_t first, size_t end)
{
    double sum = 0, known = 0;
    for (size_t step = first; step < MIN(end, timeline->count); step++)
        if (!isnan(timeline->load[step])) {
            sum += timeline->load[step];
            known++;
        }
    return known ? sum / known : NAN;
}

static void add_time(struct buffer *out, uint64_t wall_ns, const char *format)
{
    struct tm parts;
    char text[64] = "";
    if (localtime_r(&(time_t){ wall_ns / NS_PER_SECOND }, &parts))
        strftime(text, sizeof(text), format, &parts);
    buffer_add_text(out, text);
}

static char *command_for(const struct explained_peak *peak, const char *replay, size_t rank)
{
    struct buffer command = { 0 };
    buffer_printf(&command, "%s --job ", replay);
    shell_word_add(&command, peak->job->id);
    add_time(&command, peak->time.start_ns, " -S %FT%T%z");
    add_time(&command, peak->time.end_ns, " -T %FT%T%z");
    buffer_printf(&command, " -o peak%zu.svg", rank);
    return buffer_take_text(&command);
}

struct chart {
    const struct timeline *timeline;
    size_t columns;
    double *heights;
    char *marks;
};

static size_t column_of(const struct chart *chart, uint64_t time_ns)
{
    const struct timeline *timeline = chart->timeline;
    return (time_ns - timeline->start_ns) / timeline->step_ns * chart->columns / timeline->count;
}

/* A column is a mean, but one that holds a peak is as high as that. */
static void fill(struct chart *chart)
{
    const struct timeline *timeline = chart->timeline;
    for (size_t column = 0; column < chart->columns; column++) {
        size_t first = column * timeline->count / chart->columns;
        size_t end = (column + 1) * timeline->count / chart->columns;
        chart->heights[column] = mean_load(timeline, first, MAX(end, first + 1));
        chart->marks[column] = isnan(chart->heights[column]) ? '?' : ' ';
    }
    for (size_t rank = timeline->peaks.count; rank--;) {
        const struct explained_peak *peak = &timeline->peaks.items[rank];
        size_t column = column_of(chart, peak->time.start_ns / 2 + peak->time.end_ns / 2);
        chart->heights[column] = fmax(chart->heights[column], peak->height);
        chart->marks[column] = rank < 9 ? '1' + rank : '+';
    }
}

static void end_line(struct buffer *out)
{
    while (out->size && out->data[out->size - 1] == ' ')
        out->size--;
    buffer_add_char(out, '\n');
}

static void add_bars(const struct chart *chart, struct buffer *out)
{
    static const char *const bars[EIGHTHS + 1] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    double top = 0;
    for (size_t column = 0; column < chart->columns; column++)
        top = fmax(top, chart->heights[column]);
    for (int row = CHART_ROWS; row--;) {
        AUTO(buffer_release) struct buffer label = { 0 };
        if ((row + 1) % (CHART_ROWS / 2) == 0)
            report_add_rate(&label, &chart->timeline->read, top * (row + 1) / CHART_ROWS);
        if (label.size >= AXIS_COLUMNS) {
            label.size = 0;
            buffer_printf(&label, "%.1e",
                          report_rate(&chart->timeline->read, top * (row + 1) / CHART_ROWS));
        }
        buffer_printf(out, "%*s%s", AXIS_COLUMNS - 1, buffer_text(&label), label.size ? "┤" : "│");
        for (size_t column = 0; column < chart->columns; column++) {
            double height = chart->heights[column];
            double eighths = height > 0 ? fmax(1, round(height / top * CHART_ROWS * EIGHTHS)) : 0;
            buffer_add_text(out, bars[(int)fmax(0, fmin(EIGHTHS, eighths - row * EIGHTHS))]);
        }
        end_line(out);
    }
}

static void add_axis(const struct chart *chart, struct buffer *out)
{
    const struct timeline *timeline = chart->timeline;
    uint64_t span_ns = end_of(timeline) - timeline->start_ns;
    const char *format = span_ns > 25 * NS_PER_HOUR ? "%m-%d %H:%M"
                         : span_ns > NS_PER_HOUR    ? "%H:%M"
                                                    : "%H:%M:%S";
    buffer_printf(out, "%*s└", AXIS_COLUMNS - 1, "");
    for (size_t column = 0; column < chart->columns; column++)
        if (chart->marks[column] != ' ')
            buffer_add_char(out, chart->marks[column]);
        else
            buffer_add_text(out, column % LABEL_DISTANCE ? "─" : "┬");
    buffer_printf(out, "\n%*s", AXIS_COLUMNS, "");
    for (size_t column = 0; column + LABEL_DISTANCE * 2 / 3 <= chart->columns;
         column += LABEL_DISTANCE) {
        size_t start = out->size;
        add_time(out, timeline->start_ns + span_ns / chart->columns * column, format);
        buffer_printf(out, "%*s", (int)(LABEL_DISTANCE - (out->size - start)), "");
    }
    end_line(out);
    if (memchr(chart->marks, '?', chart->columns))
        buffer_printf(out, "%*sNothing was profiled at ?.\n", AXIS_COLUMNS, "");
}

static void add_peak(const struct timeline *timeline, size_t rank, const char *replay,
                     struct buffer *out)
{
    const struct explained_peak *peak = &timeline->peaks.items[rank - 1];
    const struct archived_activity *read = &timeline->read;
    AUTO(buffer_release) struct buffer line = { 0 };
    buffer_printf(&line, "%2zu. %s for %llu s: ", rank, pcp_time(peak->time.start_ns).text,
                  (peak->time.end_ns - peak->time.start_ns) / NS_PER_SECOND);
    report_add_rate(&line, read, peak->height);
    buffer_printf(&line, " %s, against ", report_unit(read));
    report_add_rate(&line, read, peak->usual);
    report_line(out, "%s around it", buffer_text(&line));
    if (peak->function) {
        line.size = 0;
        report_add_rate(&line, read, peak->own_height);
        buffer_add_text(&line, ", usually ");
        report_add_rate(&line, read, peak->own_usual);
        report_line(out, "    %s: %s", peak->function, buffer_text(&line));
        if (*peak->path)
            report_line(out, "    %s", peak->path);
    }
    AUTO(free) char *command = command_for(peak, replay, rank);
    report_line(out, "    %s", command);
}

void timeline_add_text(const struct timeline *timeline, const char *replay, size_t columns,
                       struct buffer *out)
{
    const struct listed_job *job = timeline->read.jobs.items[0];
    AUTO(buffer_release) struct buffer usual = { 0 };
    report_add_rate(&usual, &timeline->read, isnan(timeline->usual) ? 0 : timeline->usual);
    AUTO(free)
    char *subject = *job->name || timeline->read.jobs.count == 1
                        ? xstrdup(*job->name ? job->name : job->target)
                        : xasprintf("%zu jobs", timeline->read.jobs.count);
    report_line(out, "%s · %s · %s to %s · usually %s %s", job->host, subject,
                pcp_time(timeline->start_ns).text, pcp_time(end_of(timeline)).text,
                buffer_text(&usual), report_unit(&timeline->read));
    columns = MAX(columns, 4 * AXIS_COLUMNS) - AXIS_COLUMNS;
    /* Each step is equally wide. */
    if (timeline->count < columns)
        columns -= columns % timeline->count;
    AUTO(free) double *heights = xcalloc(columns, sizeof(*heights));
    AUTO(free) char *marks = xcalloc(columns, 1);
    struct chart chart = { timeline, columns, heights, marks };
    fill(&chart);
    add_bars(&chart, out);
    add_axis(&chart, out);
    buffer_add_text(out, timeline->peaks.count ? "\n" : "\nNo peak stands out.\n");
    for (size_t rank = 1; rank <= timeline->peaks.count; rank++)
        add_peak(timeline, rank, replay, out);
    if (timeline->unlisted_peaks)
        report_line(out, "Lower peaks that are not listed: %zu. -S and -T look at a part.",
                    timeline->unlisted_peaks);
}

static json_t *peak_json(const struct timeline *timeline, size_t rank, const char *replay)
{
    const struct explained_peak *peak = &timeline->peaks.items[rank - 1];
    const struct archived_activity *read = &timeline->read;
    AUTO(free) char *command = command_for(peak, replay, rank);
    /* clang-format off */
    json_t *object = json_pack("{sososososososo}",
        "start", report_json_time(peak->time.start_ns),
        "end", report_json_time(peak->time.end_ns),
        "height", report_json_number(report_rate(read, peak->height)),
        "usual", report_json_number(report_rate(read, peak->usual)),
        "function_height", report_json_number(report_rate(read, peak->own_height)),
        "function_usual", report_json_number(report_rate(read, peak->own_usual)),
        "command", report_json_text(command));
    /* clang-format on */
    json_object_update(object, peak->attribution);
    return object;
}

void timeline_add_json(const struct timeline *timeline, const char *replay, struct buffer *out)
{
    const struct archived_activity *read = &timeline->read;
    json_t *peaks = json_array(), *load = json_array();
    for (size_t rank = 1; rank <= timeline->peaks.count; rank++)
        json_array_append_new(peaks, peak_json(timeline, rank, replay));
    size_t steps = (timeline->count + MOST_POINTS - 1) / MOST_POINTS;
    for (size_t first = 0; first < timeline->count; first += steps)
        json_array_append_new(
            load, report_json_number(report_rate(read, mean_load(timeline, first, first + steps))));
    /* clang-format off */
    report_add_json(out, json_pack("{sososssososIsoso}",
        "start", report_json_time(timeline->start_ns),
        "end", report_json_time(end_of(timeline)),
        "unit", report_unit(read),
        "usual", report_json_number(report_rate(read, timeline->usual)),
        "peaks", peaks,
        "step_seconds", (json_int_t)(steps * timeline->step_ns / NS_PER_SECOND),
        "load", load,
        "notes", report_json_notes(read)));
    /* clang-format on */
}
