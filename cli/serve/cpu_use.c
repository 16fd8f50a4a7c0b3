#include "serve/cpu_use.h"

#include "archive/metric_series.h"

#include "base/clock.h"

#include <math.h>
#include <sys/param.h>

/* A counter's rate at the edge of a window needs a value from outside it. */
#define REACH_NS (600 * NS_PER_SECOND)

/* The states add up to all the time of all CPUs. */
enum series {
    SERIES_USER,
    SERIES_NICE,
    SERIES_SYSTEM,
    SERIES_INTERRUPTS,
    SERIES_IDLE,
    SERIES_WAIT,
    SERIES_STEAL,
    STATE_COUNT,
    SERIES_CPUS = STATE_COUNT,
    SERIES_COUNT
};

static const char *const series_metrics[SERIES_COUNT] = {
    "kernel.all.cpu.user",  "kernel.all.cpu.nice", "kernel.all.cpu.sys",
    "kernel.all.cpu.intr",  "kernel.all.cpu.idle", "kernel.all.cpu.wait.total",
    "kernel.all.cpu.steal", "hinv.ncpu",
};

/* Each is followed alone, since they may be logged in different groups. */
struct counter {
    uint64_t last_ns; /* 0 after a break in the logging */
    uint64_t last_step_ns;
    double last_ms;
    double used_ms[CPU_USE_MAX_POINTS], known_ms[CPU_USE_MAX_POINTS];
};

struct reading {
    struct window window;
    size_t count;
    struct counter states[STATE_COUNT];
    double cpus;
};

/* The metrics that one archive has. */
struct logged {
    int count;
    pmID pmids[SERIES_COUNT];
    int types[SERIES_COUNT];
    enum series series[SERIES_COUNT];
};

/* Shares the counter's rise among the points that its interval touches. */
static void advance(struct reading *reading, struct counter *counter, uint64_t time_ns, double ms)
{
    uint64_t last_ns = counter->last_ns;
    uint64_t step_ns = last_ns && time_ns > last_ns ? time_ns - last_ns : 0;
    bool is_outage = metric_step_is_outage(step_ns, counter->last_step_ns);
    counter->last_step_ns = step_ns ?: counter->last_step_ns;
    double rise_ms = ms - counter->last_ms;
    counter->last_ns = time_ns;
    counter->last_ms = ms;
    if (!step_ns || is_outage || rise_ms < 0)
        return;
    struct window window = reading->window;
    double point_ns = (double)(window.end_ns - window.start_ns) / reading->count;
    double from = (int64_t)(last_ns - window.start_ns) / point_ns;
    double to = (int64_t)(time_ns - window.start_ns) / point_ns;
    for (size_t point = fmax(from, 0); point < reading->count && point < to; point++) {
        double part = fmin(to, point + 1) - fmax(from, point);
        counter->used_ms[point] += rise_ms * part / (to - from);
        counter->known_ms[point] += part * point_ns / NS_PER_MS;
    }
}

static void interrupt(struct reading *reading)
{
    for (enum series state = 0; state < STATE_COUNT; state++)
        reading->states[state].last_ns = 0;
}

static void take_result(struct reading *reading, const struct logged *logged,
                        const pmResult *result)
{
    if (!result->numpmid)
        interrupt(reading);
    for (int i = 0; i < result->numpmid; i++) {
        const pmValueSet *set = result->vset[i];
        pmAtomValue value;
        if (set->numval != 1 ||
            pmExtractValue(set->valfmt, set->vlist, logged->types[i], &value, PM_TYPE_DOUBLE) < 0)
            continue;
        if (logged->series[i] == SERIES_CPUS)
            reading->cpus = value.d;
        else
            advance(reading, &reading->states[logged->series[i]],
                    clock_timeval_ns(result->timestamp), value.d);
    }
}

static struct logged find_logged(void)
{
    struct logged logged = { 0 };
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        const char *name = series_metrics[series];
        pmDesc about;
        if (pmLookupName(1, &name, &about.pmid) != 1 || pmLookupDesc(about.pmid, &about) < 0)
            continue;
        logged.pmids[logged.count] = about.pmid;
        logged.types[logged.count] = about.type;
        logged.series[logged.count++] = series;
    }
    return logged;
}

static void read_between(struct reading *reading, struct logged *logged, uint64_t from_ns,
                         uint64_t until_ns)
{
    struct timeval from = clock_timeval(from_ns);
    int status = pmSetMode(PM_MODE_FORW, &from, 0);
    for (pmResult *result; status >= 0 && pmFetch(logged->count, logged->pmids, &result) >= 0;) {
        take_result(reading, logged, result);
        status = clock_timeval_ns(result->timestamp) < until_ns ? 0 : PM_ERR_EOL;
        pmFreeResult(result);
    }
    interrupt(reading);
}

static void read_archive(struct reading *reading, const struct archive *archive)
{
    int context = pmNewContext(PM_CONTEXT_ARCHIVE, archive->name);
    if (context < 0)
        return;
    struct logged logged = find_logged();
    if (logged.count && logged.series[0] == SERIES_USER) {
        uint64_t from_ns = reading->window.start_ns - MIN(reading->window.start_ns, REACH_NS);
        /* The number of CPUs is usually logged once, at the start. */
        if (from_ns > archive->start_ns)
            read_between(reading, &logged, 0, 0);
        read_between(reading, &logged, from_ns, reading->window.end_ns);
    }
    pmDestroyContext(context);
}

static void compute(const struct reading *reading, size_t point, struct cpu_use *use)
{
    double cpus_in[STATE_COUNT], all = 0;
    for (enum series state = 0; state < STATE_COUNT; state++) {
        const struct counter *counter = &reading->states[state];
        cpus_in[state] =
            counter->known_ms[point] ? counter->used_ms[point] / counter->known_ms[point] : 0;
        all += cpus_in[state];
    }
    if (!reading->states[SERIES_IDLE].known_ms[point])
        all = reading->cpus;
    double percent = all && reading->states[SERIES_USER].known_ms[point] ? 100 / all : NAN;
    use->user[point] = (cpus_in[SERIES_USER] + cpus_in[SERIES_NICE]) * percent;
    use->system[point] = (cpus_in[SERIES_SYSTEM] + cpus_in[SERIES_INTERRUPTS]) * percent;
}

void cpu_use_read(const struct archives *archives, struct window window, struct cpu_use *use)
{
    AUTO(free) struct reading *reading = xcalloc(1, sizeof(*reading));
    reading->window = window;
    reading->count = use->count;
    ARRAY_EACH (archive, &archives->all)
        if (archive->start_ns < window.end_ns && archive_latest_end_ns(archive) > window.start_ns)
            read_archive(reading, archive);
    for (size_t point = 0; point < use->count; point++)
        compute(reading, point, use);
}
