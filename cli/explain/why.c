#include "explain/why.h"

#include <math.h>
#include <sys/param.h>

/* Fewer samples than a second has say too little. The tenth is for a pmlogger's jitter. */
#define SHORTEST_INTERVAL_NS (0.9 * NS_PER_SECOND)

void why_release(struct why *why)
{
    metric_series_release(&why->series);
    archived_activity_release(&why->read);
    free(why->levels);
    free(why->changes);
    causes_release(&why->causes);
}

/* Joins the metric's steps within the window into intervals that are few enough. */
static interval_list join_steps(struct why *why, struct window window)
{
    const struct metric_series *series = &why->series;
    double all_ns = 0;
    ARRAY_EACH (step, &series->steps)
        if (step->start_ns >= window.start_ns && step->end_ns <= window.end_ns)
            all_ns += step->end_ns - step->start_ns;
    double least_ns = fmax(SHORTEST_INTERVAL_NS, all_ns / CAUSES_MOST_INTERVALS);
    interval_list intervals = { 0 };
    why->levels = xreallocarray(why->levels, series->steps.count + 1, sizeof(double));
    why->changes = xreallocarray(why->changes, series->steps.count + 1, sizeof(double));
    struct interval open = { 0 };
    double level = 0, change = 0;
    ARRAY_EACH (step, &series->steps) {
        if (step->start_ns < window.start_ns || step->end_ns > window.end_ns)
            continue;
        if (step->start_ns != open.end_ns) {
            open.start_ns = step->start_ns;
            level = change = 0;
        }
        open.end_ns = step->end_ns;
        level += step->value * (step->end_ns - step->start_ns);
        change += step->change * (step->end_ns - step->start_ns);
        if (open.end_ns - open.start_ns < least_ns)
            continue;
        why->levels[intervals.count] = level / (open.end_ns - open.start_ns);
        why->changes[intervals.count] = change / (open.end_ns - open.start_ns);
        *ARRAY_PUSH(&intervals) = open;
        open = (struct interval){ 0 };
    }
    return intervals;
}

static struct error *too_few(const struct why *why, size_t count, const char *what)
{
    return error_new(ERROR_NOT_FOUND,
                     "%.200s has %zu %s, and it takes %d to tell anything: give a longer time, or "
                     "log the metric more often",
                     why->question.metric, count, what, CAUSES_FEWEST_INTERVALS);
}

static struct error *read_stacks(struct archives *archives, struct why *why, struct window window)
{
    interval_list intervals = join_steps(why, window);
    if (intervals.count < CAUSES_FEWEST_INTERVALS) {
        free(intervals.items);
        return too_few(why, intervals.count, "values in that time");
    }
    archived_activity_release(&why->read);
    return archived_activity_read(archives, why->question.selection, intervals, &why->read);
}

static void find_causes(struct why *why)
{
    size_t count = why->read.activity->intervals.count;
    AUTO(free) double *levels = xcalloc(count, sizeof(*levels));
    AUTO(free) double *changes = xcalloc(count, sizeof(*changes));
    double sign = why->question.explains_lows ? -1 : 1;
    for (size_t i = 0; i < count; i++) {
        levels[i] = sign * why->levels[i];
        changes[i] = sign * why->changes[i];
    }
    why->causes = causes_find(why->read.activity, levels, why->series.is_counter ? NULL : changes);
}

struct error *why_ask(struct archives *archives, struct why_question question, struct why *why)
{
    why->question = question;
    TRY(archives_check_one_host(archives));
    TRY(metric_series_read(archives, question.metric, question.selection.window, &why->series));
    TRY(read_stacks(archives, why, question.selection.window));
    /* A short job in a long archive deserves the metric's own steps. */
    const interval_list *intervals = &why->read.activity->intervals;
    struct window extent = archived_activity_extent(&why->read);
    if (2 * intervals->count <= why->series.steps.count &&
        2 * (extent.end_ns - extent.start_ns) <
            intervals->items[intervals->count - 1].end_ns - intervals->items->start_ns)
        TRY(read_stacks(archives, why, extent));
    find_causes(why);
    if (why->causes.verdict == CAUSES_TOO_FEW)
        return too_few(why, why->causes.intervals, "values from times that were profiled");
    if (why->series.instances > 1)
        *ARRAY_PUSH(&why->read.notes) =
            xasprintf("The metric's %zu instances are added up: METRIC[INSTANCE] takes one.",
                      why->series.instances);
    return NULL;
}
