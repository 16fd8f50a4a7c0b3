#include "explain/timeline.h"

#include "explain/report.h"

#include "analysis/peaks.h"

#include <math.h>
#include <sys/param.h>

/* The agent keeps this much for a pmlogger that starts late. */
#define BACKLOG_NS (16 * NS_PER_MINUTE)
#define NEAR_NS (2 * NS_PER_MINUTE)
#define LEAST_COVERAGE 0.5

enum {
    MOST_INTERVALS = 1000,
    MOST_STEPS = 100000,
    MOST_PEAKS = 10,
    /* The usual is taken from this many times a peak's length, on each side. */
    USUAL_REACH = 20,
};

void timeline_release(struct timeline *timeline)
{
    archived_activity_release(&timeline->read);
    free(timeline->load);
    ARRAY_EACH (peak, &timeline->peaks) {
        free(peak->function);
        free(peak->path);
        json_decref(peak->attribution);
    }
    free(timeline->peaks.items);
}

/* In whole seconds. */
static uint64_t step_for(struct window window, size_t most)
{
    return ((window.end_ns - window.start_ns) / NS_PER_SECOND / most + 1) * NS_PER_SECOND;
}

static interval_list divide(struct window window, uint64_t step_ns)
{
    interval_list intervals = { 0 };
    for (uint64_t at = window.start_ns - window.start_ns % step_ns; at < window.end_ns;
         at += step_ns)
        *ARRAY_PUSH(&intervals) =
            (struct interval){ MAX(at, window.start_ns), MIN(at + step_ns, window.end_ns) };
    return intervals;
}

static struct error *read_window(struct archives *archives, struct selection selection,
                                 struct window window, struct archived_activity *read)
{
    uint64_t step_ns = step_for(window, MOST_INTERVALS);
    /* A block is of one minute, and is then gone through only once. */
    if (step_ns > NS_PER_MINUTE / 2)
        step_ns += NS_PER_MINUTE - 1 - (step_ns - 1) % NS_PER_MINUTE;
    archived_activity_release(read);
    return archived_activity_read(archives, selection, divide(window, step_ns), read);
}

static void measure_load(struct timeline *timeline)
{
    const struct archived_activity *read = &timeline->read;
    struct window extent = archived_activity_extent(read);
    uint64_t step_ns = timeline->step_ns = step_for(extent, MOST_STEPS);
    /* Less than half a step at either end is too little to draw. */
    timeline->start_ns = (extent.start_ns + NS_PER_SECOND / 2) / NS_PER_SECOND * NS_PER_SECOND;
    timeline->count = MAX(
        1, (MAX(extent.end_ns + step_ns / 2, timeline->start_ns) - timeline->start_ns) / step_ns);
    timeline->load = xcalloc(timeline->count, sizeof(double));
    ARRAY_EACH (second, &read->seconds) {
        uint64_t step = (second->time_ns - timeline->start_ns) / step_ns;
        if (step < timeline->count && map_number(&read->is_counted, (uintptr_t)second->job))
            timeline->load[step] += second->weight;
    }
    for (size_t step = 0; step < timeline->count; step++) {
        uint64_t start_ns = timeline->start_ns + step * step_ns;
        struct interval time = { MAX(start_ns, extent.start_ns),
                                 MAX(start_ns, MIN(start_ns + step_ns, extent.end_ns)) };
        time.end_ns = MAX(time.start_ns, time.end_ns);
        double seconds = archived_activity_covers(read, time);
        timeline->load[step] = seconds * NS_PER_SECOND < LEAST_COVERAGE * step_ns
                                   ? NAN
                                   : timeline->load[step] / seconds;
    }
    timeline->usual = peaks_median(timeline->load, timeline->count);
}

static struct interval time_of(const struct timeline *timeline, const struct peak *peak)
{
    return (struct interval){ timeline->start_ns + peak->first * timeline->step_ns,
                              timeline->start_ns + peak->end * timeline->step_ns };
}

static bool overlap(struct interval a, struct interval b)
{
    return a.start_ns < b.end_ns && b.start_ns < a.end_ns;
}

/* The usual is what ran around it, outside the peaks that are not below it. */
static void explain(const struct timeline *timeline, const peak_list *peaks,
                    const struct activity *activity, struct explained_peak *peak)
{
    struct interval time = peak->time;
    uint64_t reach_ns = MAX(NEAR_NS, USUAL_REACH * (time.end_ns - time.start_ns));
    struct interval around = { time.start_ns - MIN(time.start_ns, reach_ns),
                               time.end_ns + reach_ns };
    size_t count = activity->intervals.count;
    AUTO(free) bool *is_high = xcalloc(count, sizeof(bool));
    AUTO(free) bool *is_usual = xcalloc(count, sizeof(bool));
    for (size_t i = 0; i < count; i++) {
        struct interval interval = activity->intervals.items[i];
        uint64_t middle_ns = interval.start_ns + (interval.end_ns - interval.start_ns) / 2;
        is_high[i] = middle_ns >= time.start_ns && middle_ns < time.end_ns;
        is_usual[i] = overlap(interval, around) && !overlap(interval, time);
        ARRAY_EACH (other, peaks)
            is_usual[i] &=
                !overlap(interval, time_of(timeline, other)) ||
                (overlap(time, time_of(timeline, other)) && other->height < peak->height);
    }
    AUTO(free) double *high = activity_rates(activity, is_high);
    AUTO(free) double *usual = activity_rates(activity, is_usual);
    struct attribution named = attribution_of_all(activity, (struct contrast){ high, usual });
    peak->attribution = report_json_attribution(activity, &named);
    peak->own_height = named.high;
    peak->own_usual = named.low;
    if (!named.function)
        return;
    struct buffer text = { 0 };
    report_add_function(&text, activity, named.function);
    peak->function = buffer_take_text(&text);
    report_add_path(&text, activity, &named);
    peak->path = buffer_take_text(&text);
}

static const struct listed_job *job_at(const struct archived_activity *read, struct interval time)
{
    ARRAY_EACH (job, &read->jobs)
        if (overlap(time, (struct interval){ (*job)->started_ns, (*job)->ended_ns }))
            return *job;
    return read->jobs.items[0];
}

static struct error *add_peak(struct archives *archives, struct selection selection,
                              struct timeline *timeline, const peak_list *peaks,
                              const struct peak *found)
{
    struct interval time = time_of(timeline, found);
    double seconds = (double)timeline->step_ns / NS_PER_SECOND;
    struct explained_peak *peak = ARRAY_PUSH(&timeline->peaks);
    *peak = (struct explained_peak){ time, found->height / seconds, found->usual / seconds,
                                     .job = job_at(&timeline->read, time) };
    const struct activity *activity = timeline->read.activity;
    const struct interval *middle = &activity->intervals.items[activity->intervals.count / 2];
    uint64_t interval_ns = middle->end_ns - middle->start_ns;
    /* A peak that its intervals would blur is read again, in its own. */
    AUTO(archived_activity_release) struct archived_activity near = { 0 };
    if (interval_ns > NS_PER_SECOND && time.end_ns - time.start_ns < 4 * interval_ns) {
        uint64_t reach_ns = MAX(NEAR_NS, time.end_ns - time.start_ns);
        struct window window = { time.start_ns - MIN(time.start_ns, reach_ns),
                                 time.end_ns + reach_ns };
        selection.job = peak->job->id;
        TRY(archived_activity_read(archives, selection, divide(window, step_for(window, 300)),
                                   &near));
        activity = near.activity;
    }
    explain(timeline, peaks, activity, peak);
    return NULL;
}

static peak_list find_peaks(const struct timeline *timeline)
{
    AUTO(free) double *weights = xcalloc(timeline->count, sizeof(*weights));
    for (size_t step = 0; step < timeline->count; step++)
        weights[step] = timeline->load[step] * timeline->step_ns / NS_PER_SECOND;
    return peaks_find(weights, timeline->count, activity_sample_weight(timeline->read.activity));
}

struct error *timeline_read(struct archives *archives, struct selection selection,
                            struct timeline *timeline)
{
    TRY(archives_check_one_host(archives));
    struct window span = archives_span(archives), window = selection.window;
    window.start_ns = MAX(window.start_ns, span.start_ns - MIN(span.start_ns, BACKLOG_NS));
    window.end_ns = MIN(window.end_ns, span.end_ns + NS_PER_SECOND);
    if (window.end_ns <= window.start_ns)
        return error_new(ERROR_NOT_FOUND, "the archives run only from %s to %s",
                         pcp_time(span.start_ns).text, pcp_time(span.end_ns).text);
    TRY(read_window(archives, selection, window, &timeline->read));
    measure_load(timeline);
    peak_list peaks = find_peaks(timeline);
    AUTO(free) struct peak *owned = peaks.items;
    for (size_t i = 0; i < MIN(peaks.count, MOST_PEAKS); i++)
        TRY(add_peak(archives, selection, timeline, &peaks, &owned[i]));
    timeline->unlisted_peaks = peaks.count - timeline->peaks.count;
    return NULL;
}
