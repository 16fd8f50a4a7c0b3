#include "history/window.h"

#include "pcp/pcp_options.h"

#include "base/clock.h"

#include <ctype.h>
#include <math.h>
#include <pcp/pmapi.h>
#include <sys/param.h>

#define NS_PER_WEEK (7 * NS_PER_DAY)

static struct error *parse_from(const char *start, const char *end, struct window archive,
                                struct window *window)
{
    struct timeval first = clock_timeval(archive.start_ns), last = clock_timeval(archive.end_ns);
    struct timeval from, to, unused;
    AUTO(free) char *complaint = NULL;
    if (pmParseTimeWindow(start, end, NULL, NULL, &first, &last, &from, &to, &unused, &complaint) <
        0)
        return error_new(ERROR_USAGE,
                         "cannot read the time window%s%.60s%s%.60s: give a time such as "
                         "'@2026-03-14 03:12:00' or @03:12, or an offset such as 90s or -5min",
                         start ? " -S " : "", start ? start : "", end ? " -T " : "",
                         end ? end : "");
    *window = (struct window){
        .start_ns = start && from.tv_sec > 0 ? clock_timeval_ns(from) : 0,
        .end_ns = to.tv_sec > 0 ? clock_timeval_ns(to) : 0,
    };
    /* libpcp trims the end to the last fetch, whose own moment would then be left out. */
    if (!end || window->end_ns == archive.end_ns)
        window->end_ns = UINT64_MAX;
    return NULL;
}

static bool is_offset_from_start(const char *text)
{
    struct timeval interval;
    AUTO(free) char *complaint = NULL;
    return *text != '-' && pmParseInterval(text + (*text == '+'), &interval, &complaint) >= 0;
}

static uint64_t midnight_before(uint64_t time_ns)
{
    struct tm day;
    localtime_r(&(time_t){ time_ns / NS_PER_SECOND }, &day);
    day.tm_hour = day.tm_min = day.tm_sec = 0;
    day.tm_isdst = -1;
    return mktime(&day) * NS_PER_SECOND;
}

/* An archive can hold records from before its own start, but libpcp moves such a time up to that
 * start, or takes it to mean the next day. Then it is asked again, as if the archive were older. */
static struct error *parse_reaching_back(const char *start, const char *end, struct window archive,
                                         struct window *window)
{
    TRY(parse_from(start, end, archive, window));
    if (!start || is_offset_from_start(start) ||
        (window->start_ns > archive.start_ns && window->start_ns <= archive.end_ns))
        return NULL;
    archive.start_ns = midnight_before(archive.start_ns);
    TRY(parse_from(start, end, archive, window));
    if (window->start_ns > archive.start_ns)
        return NULL;
    archive.start_ns -= MIN(archive.start_ns, NS_PER_WEEK);
    struct window older = { 0 };
    TRY(parse_from(start, end, archive, &older));
    /* Else it is a bare "@00:00", which moves with the archive's start, or older still. */
    if (older.start_ns > archive.start_ns)
        *window = older;
    return NULL;
}

/* libpcp would take the T of ISO 8601 for a military time zone. Leaves *time_ns 0 for a text that
 * is libpcp's to read. */
static struct error *parse_iso_time(const char *text, uint64_t *time_ns)
{
    struct tm parts = { .tm_isdst = -1 };
    const char *rest = text ? strptime(text + (*text == '@'), "%Y-%m-%d", &parts) : NULL;
    if (!rest || !*rest || !strchr("Tt ", *rest))
        return NULL;
    bool is_ours = *rest != ' ';
    rest = strptime(rest + 1, "%H:%M", &parts);
    char *end = (char *)rest;
    double seconds = rest && *rest == ':' && isdigit(rest[1]) ? strtod(rest + 1, &end) : 0;
    bool has_zone = end && *end;
    rest = has_zone ? strptime(end, "%z", &parts) : end;
    long zone_seconds = parts.tm_gmtoff;
    int day = parts.tm_mday;
    time_t minute = has_zone ? timegm(&parts) - zone_seconds : mktime(&parts);
    if (rest && !*rest && seconds < 61 && minute > 0 && parts.tm_mday == day)
        *time_ns = minute * NS_PER_SECOND + llround(seconds * NS_PER_SECOND);
    else if (is_ours)
        return error_new(ERROR_USAGE, "cannot read the time %.60s: give one such as %s", text,
                         "2026-03-14T15:12:00, with Z or +01:00 after it for a zone");
    return NULL;
}

/* A time with no date, such as @03:12, is the first such time in the archives to libpcp. */
static struct error *check_happens_once(char option, const char *text, uint64_t first_ns,
                                        struct window archive)
{
    if (!text || *text == '-' || is_offset_from_start(text) || first_ns >= archive.end_ns)
        return NULL;
    struct window after = { MAX(first_ns + NS_PER_HOUR, archive.start_ns), archive.end_ns }, next;
    AUTO(error_free) struct error *err = parse_from(text, NULL, after, &next);
    if (err || next.start_ns <= after.start_ns || next.start_ns > archive.end_ns)
        return NULL;
    return error_new(ERROR_USAGE,
                     "-%c %.60s could mean several days, since the archives run from %s to %s: "
                     "give the date too, as in -%c '@%s'",
                     option, text, pcp_time(archive.start_ns).text, pcp_time(archive.end_ns).text,
                     option, pcp_time(next.start_ns).text);
}

struct error *window_parse(const char *start, const char *end, struct window archive,
                           struct window *window)
{
    struct window given = { 0 };
    TRY(parse_iso_time(start, &given.start_ns));
    TRY(parse_iso_time(end, &given.end_ns));
    start = given.start_ns ? NULL : start;
    end = given.end_ns ? NULL : end;
    /* An end that is an offset or a time of day counts from the start. */
    struct window from_start = { given.start_ns ?: archive.start_ns,
                                 MAX(given.start_ns + 1, archive.end_ns) };
    TRY(parse_reaching_back(start, end, from_start, window));
    TRY(check_happens_once('S', start, window->start_ns, archive));
    if (!start && !given.start_ns)
        TRY(check_happens_once('T', end, window->end_ns, archive));
    *window = (struct window){ given.start_ns ?: window->start_ns, given.end_ns ?: window->end_ns };
    if (window->end_ns <= window->start_ns)
        return error_new(ERROR_USAGE, "the time window is empty: -T must come after -S");
    return NULL;
}

void window_narrow(struct window *window, const struct filter *filter, uint64_t origin_ns)
{
    origin_ns = MAX(origin_ns, window->start_ns);
    if (filter->until_ns)
        window->end_ns = MIN(window->end_ns, origin_ns + filter->until_ns);
    if (filter->from_ns)
        window->start_ns = MIN(window->end_ns, origin_ns + filter->from_ns);
}

void window_describe(struct window window, struct profile_info *info)
{
    info->start_ns = MAX(info->start_ns, window.start_ns);
    info->end_ns = MAX(info->start_ns, MIN(info->end_ns, window.end_ns));
}
