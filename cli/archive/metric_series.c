#include "archive/metric_series.h"

#include "analysis/pattern.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <sys/param.h>

/* A rate at the edge of a window needs a value from outside it. */
#define REACH_NS (660 * NS_PER_SECOND)
/* The groups of one pmlogger that are due at one time are fetched within this. */
#define SAME_TIME_NS (100 * NS_PER_MS)
#define EXPRESSION_NAME "pmflamegraph.expression"

enum {
    LISTED_NAMES = 5
};

void metric_series_release(struct metric_series *series)
{
    free(series->units);
    free(series->steps.items);
    *series = (struct metric_series){ 0 };
}

struct instance_value {
    int instance;
    double value;
};

typedef ARRAY(struct instance_value) value_list;

struct reading {
    const char *metric;
    char *name, *instance_name, *expression; /* the last two may be NULL */
    struct window window;
    struct metric_series *series;
    struct error *refusal; /* why the latest archive that was tried did not have it */
    bool is_found;
    pmUnits units; /* of the first that did */

    /* Of the archive that is being read. */
    pmDesc about;
    int instance;
    double scale;
    uint64_t last_ns; /* 0 after a break in the logging */
    uint64_t last_step_ns;
    value_list last, now;
    ARRAY(uint64_t) fetch_times;
};

static void reading_release(struct reading *reading)
{
    free(reading->name);
    free(reading->instance_name);
    free(reading->expression);
    error_free(reading->refusal);
    free(reading->last.items);
    free(reading->now.items);
    free(reading->fetch_times.items);
}
DEFINE_AUTO_VALUE(reading_release, struct reading)

static void parse(struct reading *reading)
{
    const char *text = reading->metric;
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '.')
        length++;
    const char *close = strchr(text, ']');
    bool has_instance = text[length] == '[' && close && !close[1];
    if (!length || (text[length] && !has_instance)) {
        reading->name = xstrdup(EXPRESSION_NAME);
        reading->expression = xstrdup(text);
        return;
    }
    reading->name = xstrndup(text, length);
    const char *start = text + length + 1;
    bool is_quoted =
        has_instance && close - start > 1 && strchr("\"'", *start) && close[-1] == *start;
    if (has_instance)
        reading->instance_name = xstrndup(start + is_quoted, close - start - 2 * is_quoted);
}

static bool is_number(const pmDesc *about)
{
    return about->type >= PM_TYPE_32 && about->type <= PM_TYPE_DOUBLE;
}

static void add_if_number(const char *name, void *names)
{
    pmDesc about;
    if (pmLookupName(1, &name, &about.pmid) == 1 && pmLookupDesc(about.pmid, &about) >= 0 &&
        is_number(&about) && !text_starts_with(name, "flamegraph.event.") &&
        !text_starts_with(name, "event.") && !text_equal(name, EXPRESSION_NAME))
        names_intern_text(names, name);
}

static bool meets(const struct archive *archive, struct window window)
{
    return archive->start_ns < window.end_ns && archive_latest_end_ns(archive) >= window.start_ns;
}

void metric_series_list(const struct archives *archives, struct window window, struct names *names)
{
    ARRAY_EACH (archive, &archives->all) {
        if (!meets(archive, window))
            continue;
        AUTO(error_free) struct error *err = archive_use(archive, 0, 0);
        if (!err)
            pmTraversePMNS_r("", add_if_number, names);
    }
}

static struct error *unknown_metric(const struct archives *archives, const char *name)
{
    AUTO(names_free) struct names *names = names_new();
    metric_series_list(archives, WINDOW_OPEN, names);
    AUTO(buffer_release) struct buffer near = { 0 };
    size_t count = 0;
    for (name_id id = 1; id < names_count(names) && count < LISTED_NAMES; id++) {
        const char *known = names_text(names, id);
        if (strcasestr(known, name) || text_distance(known, name) <= 3)
            buffer_printf(&near, "%s%s", count++ ? ", " : "", known);
    }
    if (count)
        return error_new(ERROR_USAGE, "the archives have no metric %.100s: did you mean %s?", name,
                         buffer_text(&near));
    return error_new(
        ERROR_USAGE,
        "the archives have no metric %.100s: 'pminfo -a %s' lists those of one, and -a "
        "can add another pmlogger's archives of the same host",
        name, archives->all.items[0].name);
}

/* A process's instance is its pid with zeros before it, and then its command. */
static struct error *find_instance(struct reading *reading)
{
    const char *wanted = reading->instance_name;
    if (reading->about.indom == PM_INDOM_NULL)
        return error_new(ERROR_USAGE, "%s has no instances: leave out [%.100s]", reading->name,
                         wanted);
    if ((reading->instance = pmLookupInDomArchive(reading->about.indom, wanted)) >= 0)
        return NULL;
    AUTO(free) int *numbers = NULL;
    AUTO(free) char **names = NULL;
    AUTO(buffer_release) struct buffer list = { 0 };
    int count = pmGetInDomArchive(reading->about.indom, &numbers, &names);
    uint64_t pid = 0;
    for (int i = 0; i < count; i++) {
        if (text_to_u64(wanted, &pid) && isdigit((unsigned char)*names[i]) &&
            strtoull(names[i], NULL, 10) == pid) {
            reading->instance = numbers[i];
            return NULL;
        }
        if (i < LISTED_NAMES)
            buffer_printf(&list, "%s%.40s", i ? ", " : "", names[i]);
    }
    return error_new(ERROR_USAGE, "%s has no instance '%.100s': it has %s%s", reading->name, wanted,
                     count > 0 ? buffer_text(&list) : "none",
                     count > LISTED_NAMES ? " and more" : "");
}

/* libpcp compiles what stands between the slashes of matchinst(), less one level of backslashes. */
static struct error *check_patterns(const char *expression)
{
    AUTO(buffer_release) struct buffer pattern = { 0 };
    for (const char *call = expression; (call = strstr(call, "matchinst")); call++) {
        const char *c = strchr(call, '/');
        pattern.size = 0;
        while (c && *++c && *c != '/') {
            c += c[0] == '\\' && c[1];
            buffer_add_char(&pattern, *c);
        }
        TRY(pattern_check_cost(buffer_text(&pattern)));
    }
    return NULL;
}

static struct error *define_expression(const struct reading *reading)
{
    AUTO(free) char *complaint = NULL;
    if (pmAddDerivedMetric(EXPRESSION_NAME, reading->expression, &complaint) >= 0)
        return NULL;
    struct error *err = error_new(ERROR_USAGE,
                                  "'%.200s' is neither a metric of the archives nor an expression "
                                  "of them: see pmRegisterDerived(3)",
                                  reading->expression);
    err->advice = take(&complaint);
    return err;
}

static void describe(struct reading *reading)
{
    struct metric_series *series = reading->series;
    char units[100];
    reading->is_found = true;
    reading->units = reading->about.units;
    series->is_counter = reading->about.sem == PM_SEM_COUNTER;
    pmUnitsStr_r(&reading->units, units, sizeof(units));
    series->units = xasprintf("%s%s", *units || !series->is_counter ? units : "count",
                              series->is_counter ? "/s" : "");
}

/* In the current context. Leaves *is_there false if the name is unknown. */
static struct error *look_up(struct reading *reading, bool *is_there)
{
    if (reading->expression)
        TRY(define_expression(reading));
    const char *name = reading->name;
    if (pmLookupName(1, &name, &reading->about.pmid) != 1 ||
        pmLookupDesc(reading->about.pmid, &reading->about) < 0)
        return reading->expression
                   ? error_new(ERROR_USAGE, "the archives cannot give '%.200s'", reading->metric)
                   : NULL;
    if (!is_number(&reading->about))
        return error_new(ERROR_USAGE, "%s is no number", reading->metric);
    if (reading->instance_name)
        TRY(find_instance(reading));
    if (!reading->is_found)
        describe(reading);
    /* An upgrade may have changed the units. */
    pmAtomValue one = { .d = 1 }, scale;
    int status = pmConvScale(PM_TYPE_DOUBLE, &one, &reading->about.units, &scale, &reading->units);
    reading->scale = status < 0 ? 1 : scale.d;
    *is_there = true;
    return NULL;
}

static int by_instance(const void *left, const void *right)
{
    const struct instance_value *a = left, *b = right;
    return (a->instance > b->instance) - (a->instance < b->instance);
}

/* An instance that has just appeared has no change, nor has a counter that was reset. */
static void add_step(struct reading *reading, uint64_t time_ns)
{
    struct metric_series *series = reading->series;
    double sum = 0, change = 0, seconds = (double)(time_ns - reading->last_ns) / NS_PER_SECOND;
    bool has_change = false;
    ARRAY_EACH (now, &reading->now) {
        const struct instance_value *last =
            bsearch(now, reading->last.items, reading->last.count, sizeof(*now), by_instance);
        sum += now->value;
        if (last && (!series->is_counter || now->value >= last->value)) {
            change += (now->value - last->value) / seconds;
            has_change = true;
        }
    }
    uint64_t known_ns =
        series->steps.count ? series->steps.items[series->steps.count - 1].end_ns : 0;
    if ((has_change || !series->is_counter) && reading->last_ns >= known_ns &&
        time_ns > reading->window.start_ns && reading->last_ns < reading->window.end_ns)
        *ARRAY_PUSH(&series->steps) =
            (struct metric_step){ reading->last_ns, time_ns, series->is_counter ? change : sum,
                                  change };
}

static void take_values(struct reading *reading, const pmValueSet *set, uint64_t time_ns)
{
    reading->now.count = 0;
    for (int i = 0; i < set->numval; i++) {
        pmAtomValue value;
        if ((!reading->instance_name || set->vlist[i].inst == reading->instance) &&
            pmExtractValue(set->valfmt, &set->vlist[i], reading->about.type, &value,
                           PM_TYPE_DOUBLE) >= 0 &&
            isfinite(value.d))
            *ARRAY_PUSH(&reading->now) =
                (struct instance_value){ set->vlist[i].inst, value.d * reading->scale };
    }
    /* Another group of the same pmlogger may have other instances, or the same again. */
    if (!reading->now.count || time_ns < reading->last_ns + SAME_TIME_NS / 2)
        return;
    qsort(reading->now.items, reading->now.count, sizeof(struct instance_value), by_instance);
    reading->series->instances = MAX(reading->series->instances, reading->now.count);
    uint64_t step_ns = reading->last_ns ? time_ns - reading->last_ns : 0;
    if (step_ns && !metric_step_is_outage(step_ns, reading->last_step_ns))
        add_step(reading, time_ns);
    reading->last_step_ns = step_ns;
    value_list spare = reading->last;
    reading->last = reading->now;
    reading->now = spare;
    reading->last_ns = time_ns;
}

static void read_fetches(struct reading *reading, int mode, uint64_t from_ns, int step_ms)
{
    struct timeval from = clock_timeval(from_ns);
    reading->last_ns = 0;
    reading->fetch_times.count = 0;
    int status = pmSetMode(mode, &from, step_ms);
    for (pmResult *result; status >= 0 && pmFetch(1, &reading->about.pmid, &result) >= 0;) {
        uint64_t time_ns = clock_timeval_ns(result->timestamp);
        bool is_break = !result->numpmid || (step_ms && result->vset[0]->numval <= 0);
        if (is_break)
            reading->last_ns = 0;
        else
            take_values(reading, result->vset[0], time_ns);
        *ARRAY_PUSH(&reading->fetch_times) = time_ns;
        status = time_ns < reading->window.end_ns ? 0 : PM_ERR_EOL;
        pmFreeResult(result);
    }
}

static int rising(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The operands of a derived metric may be in different fetches, as hinv.ncpu is in only the first.
 * libpcp then has values only if it interpolates, which is done just after each usual fetch. */
static void read_interpolated(struct reading *reading)
{
    uint64_t *times = reading->fetch_times.items, first_ns = 0;
    size_t gaps = 0;
    for (size_t i = 1; i < reading->fetch_times.count; i++) {
        uint64_t gap_ns = times[i] - times[i - 1];
        if (gap_ns < SAME_TIME_NS)
            continue;
        first_ns = first_ns ?: times[i];
        times[gaps++] = gap_ns;
    }
    if (!gaps)
        return;
    qsort(times, gaps, sizeof(*times), rising);
    uint64_t step_ns = (times[gaps / 2] + SAME_TIME_NS / 2) / SAME_TIME_NS * SAME_TIME_NS;
    read_fetches(reading, PM_MODE_INTERP, first_ns + SAME_TIME_NS / 2,
                 MIN(step_ns, NS_PER_DAY) / NS_PER_MS);
}

static void read_archive(struct reading *reading, const struct archive *archive)
{
    /* The shared context of archive_use() may hold only a part, and an expression is for good. */
    int context = pmNewContext(PM_CONTEXT_ARCHIVE, archive->name);
    if (context < 0)
        return;
    bool is_there = false;
    struct error *err = look_up(reading, &is_there);
    if (err) {
        error_free(reading->refusal);
        reading->refusal = err;
    }
    size_t before = reading->series->steps.count;
    uint64_t start_ns = reading->window.start_ns;
    if (is_there)
        read_fetches(reading, PM_MODE_FORW, start_ns - MIN(start_ns, REACH_NS), 0);
    if (is_there && reading->series->steps.count == before &&
        pmID_domain(reading->about.pmid) == DYNAMIC_PMID)
        read_interpolated(reading);
    pmDestroyContext(context);
}

struct error *metric_series_read(const struct archives *archives, const char *metric,
                                 struct window window, struct metric_series *series)
{
    AUTO(reading_release) struct reading reading = { metric, .window = window, .series = series };
    parse(&reading);
    if (reading.expression)
        TRY(check_patterns(reading.expression));
    bool any_meets = false;
    ARRAY_EACH (archive, &archives->all)
        if (meets(archive, window)) {
            read_archive(&reading, archive);
            any_meets = true;
        }
    if (!any_meets)
        series->units = xstrdup("");
    if (reading.is_found || !any_meets)
        return NULL;
    return take(&reading.refusal) ?: unknown_metric(archives, reading.name);
}

void metric_series_resample(const struct metric_series *series, struct window window, size_t count,
                            double *values)
{
    AUTO(free) double *known = xcalloc(count + 1, sizeof(*known));
    memset(values, 0, count * sizeof(*values));
    double point_ns = (double)(window.end_ns - window.start_ns) / count;
    ARRAY_EACH (step, &series->steps) {
        double from = (int64_t)(step->start_ns - window.start_ns) / point_ns;
        double to = (int64_t)(step->end_ns - window.start_ns) / point_ns;
        for (size_t point = fmax(from, 0); point < count && point < to; point++) {
            double part = fmin(to, point + 1) - fmax(from, point);
            values[point] += step->value * part;
            known[point] += part;
        }
    }
    for (size_t point = 0; point < count; point++)
        values[point] = known[point] > 0 ? values[point] / known[point] : NAN;
}
