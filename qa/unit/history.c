#include "history/playback.h"
#include "support/unit.h"

#include "base/clock.h"
#include "metrics/records.h"

#include <pcp/pmda.h>

/* 2026-03-14 03:12:00 UTC */
#define NOW_NS (1773457920 * NS_PER_SECOND)

TEST(a_sequence_number_is_new_exactly_once_in_any_order)
{
    enum {
        NUMBERS = 300
    };
    srandom(1);
    struct sequences sequences = { 0 };
    bool seen[NUMBERS + 2] = { 0 };
    for (int i = 0; i < 10 * NUMBERS; i++) {
        uint64_t number = 1 + random() % NUMBERS;
        EXPECT(sequences_add(&sequences, number, number * 7) == !seen[number]);
        seen[number] = true;
        ARRAY_EACH (run, &sequences.runs) {
            EXPECT(!seen[run->first - 1] && seen[run->first]);
            EXPECT(seen[run->last] && !seen[run->last + 1]);
            EXPECT(run->first_ns == run->first * 7 && run->last_ns == run->last * 7);
        }
    }
    sequences_release(&sequences);
}

TEST(ticks_are_read_back_as_they_were_written)
{
    uint16_t written[BLOCK_TICKS] = { [0] = 1, [7] = 300, [49] = 2 }, read[BLOCK_TICKS];
    AUTO(buffer_release) struct buffer text = { 0 };
    record_ticks_format(written, &text);
    EXPECT(record_ticks_parse(buffer_text(&text), read));
    EXPECT(memcmp(written, read, sizeof(read)) == 0);
    const char *wrong[] = { "", "50", "1,", "1x", "1x70000", "-1", "1;2" };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        EXPECT(!record_ticks_parse(wrong[i], read));
}

/* In seconds from the start of an archive that is ten minutes long. */
static void expect_window(const char *start, const char *end, long from, long to)
{
    setenv("TZ", "UTC", 1);
    tzset();
    struct window window;
    EXPECT_OK(
        window_parse(start, end, (struct window){ NOW_NS, NOW_NS + 600 * NS_PER_SECOND }, &window));
    EXPECT_INT(window.start_ns, start ? NOW_NS + from * NS_PER_SECOND : 0);
    EXPECT_INT(window.end_ns, end ? NOW_NS + to * NS_PER_SECOND : UINT64_MAX);
}

TEST(offsets_count_from_the_archive_as_in_other_pcp_tools)
{
    expect_window(NULL, NULL, 0, 0);
    expect_window("90s", "10", 90, 100);
    expect_window(NULL, "1min", 0, 60);
    expect_window("-5min", "-1min", 300, 540);
}

TEST(a_time_of_day_may_lie_before_the_archive_began)
{
    expect_window("@03:13", "@03:14", 60, 120);
    expect_window("@03:11:30", "5", -30, -25);
    expect_window("@02:12", NULL, -3600, 0);
    expect_window("@00:00", NULL, -(3 * 60 + 12) * 60L, 0);
    expect_window("@2026-03-13 03:12:00", "@2026-03-14 03:12:09", -86400, 9);
}

TEST(a_time_of_day_is_refused_only_in_archives_that_reach_it_again)
{
    setenv("TZ", "UTC", 1);
    tzset();
    struct window day = { NOW_NS, NOW_NS + 86399 * NS_PER_SECOND }, window;
    struct window days = { NOW_NS, NOW_NS + 86500 * NS_PER_SECOND };
    EXPECT_ERROR(window_parse("@03:12", NULL, days, &window), ERROR_USAGE, "@2026-03-15 03:12:00");
    EXPECT_ERROR(window_parse(NULL, "@03:13", days, &window), ERROR_USAGE, "give the date");
    EXPECT_OK(window_parse("@03:12", NULL, day, &window));
    EXPECT_OK(window_parse("@03:14", NULL, days, &window));
    EXPECT_OK(window_parse("@2026-03-14 03:12", "@03:13", days, &window));
    EXPECT_OK(window_parse("@Sat Mar 14 03:12:30 2026", NULL, days, &window));
    EXPECT_OK(window_parse("0", "10", days, &window));
    EXPECT_OK(window_parse("-1day", NULL, days, &window));
}

TEST(times_of_iso_8601_mean_what_they_say)
{
    expect_window("@2026-03-14T03:13:00", "10", 60, 70);
    expect_window("2026-03-14T03:13:00.000Z", "2026-03-14T03:14Z", 60, 120);
    expect_window("@2026-03-14T04:13:00+01:00", "@03:15", 60, 180);
    expect_window("2026-03-14 03:13:00 -0000", NULL, 60, 0);
    expect_window("30", "@2026-03-14T03:13:00", 30, 60);
    struct window archive = { NOW_NS, NOW_NS + 600 * NS_PER_SECOND }, window;
    EXPECT_ERROR(window_parse("@2026-03-14T25:00", NULL, archive, &window), ERROR_USAGE, "T25:00");
    EXPECT_ERROR(window_parse("2026-02-30T01:00", NULL, archive, &window), ERROR_USAGE, "02-30");
}

TEST(a_window_that_is_empty_or_unreadable_is_refused)
{
    struct window archive = { NOW_NS, NOW_NS + 600 * NS_PER_SECOND }, window;
    EXPECT_ERROR(window_parse("teatime", NULL, archive, &window), ERROR_USAGE, "-S teatime");
    EXPECT_ERROR(window_parse("10", "0", archive, &window), ERROR_USAGE, "empty");
}

static struct event blank_event(enum metric_id metric, uint64_t second)
{
    struct event event = { .metric = metric, .time_ns = NOW_NS + second * NS_PER_SECOND };
    for (enum metric_id id = 0; id < METRIC_COUNT; id++)
        event.text[id] = "";
    event.text[METRIC_PARAM_JOB] = "J";
    event.text[METRIC_PARAM_KIND] = "cpu";
    event.number[METRIC_PARAM_SCALE] = 10;
    return event;
}

/* One sample, in the second of that number. */
static struct event sample(uint64_t sequence, const char *stack)
{
    struct event event = blank_event(METRIC_EVENT_SAMPLES, sequence);
    event.number[METRIC_PARAM_SEQUENCE] = sequence;
    event.text[METRIC_PARAM_STACK] = stack;
    event.number[METRIC_PARAM_COUNT] = 1;
    event.number[METRIC_PARAM_WEIGHT] = 10;
    return event;
}

static bool is_selected(const char *word, const struct event *event)
{
    AUTO(request_free) struct request *request = request_new();
    AUTO(filter_release) struct filter filter = { 0 };
    if (*word)
        EXPECT_OK(selection_add_word(request, &filter.view, word));
    struct selection selection = { request, .window = WINDOW_OPEN, .where = &filter.view.where };
    AUTO(block_release) struct block block = { 0 };
    EXPECT_OK(
        selection_read(&selection, &(struct listed_job){ "J", .host = "web1" }, event, &block));
    return block.entries.count;
}

TEST(processes_are_selected_by_whole_names_and_paths)
{
    struct event event = sample(1, "systemd-journal;main");
    event.number[METRIC_PARAM_PID] = 7;
    event.text[METRIC_PARAM_CGROUP] = "/system.slice/a.service";
    const char *yes[] = { "pid=3,7",
                          "comm=systemd-journald",
                          "cgroup=/",
                          "cgroup=system.slice/",
                          "cgroup=/sys/fs/cgroup/system.slice/a.service",
                          "unit=a",
                          "host=web1" };
    const char *no[] = { "pid=3",          "tid=7",        "comm=systemd", "comm=main",
                         "cgroup=/system", "unit=a.scope", "job=K" };
    for (size_t i = 0; i < COUNT_OF(yes); i++)
        EXPECT(is_selected(yes[i], &event) && !is_selected(no[i], &event));
    event.text[METRIC_PARAM_STACK] = "forged 1\nline";
    EXPECT(!is_selected("", &event));
}

/* Plays records 1, 2, 2 and 5 of a job that made 6. */
static struct profile *play_with_gaps(struct window window)
{
    AUTO(request_free) struct request *keys = request_new();
    struct selection selection = { .keys = keys, .window = window };
    AUTO(catalog_release) struct catalog catalog = { 0 };
    AUTO(playback_free) struct playback *playback = playback_new(&selection);
    playback_want(playback, catalog_job(&catalog, "J"));
    struct event events[] = {
        sample(1, "a;[truncated];f"),      sample(2, "a;[libc.so+0x1f]"),
        sample(2, "a;[libc.so+0x1f]"),     sample(5, "a;main"),
        blank_event(METRIC_EVENT_JOBS, 7),
    };
    events[4].text[METRIC_PARAM_EVENT] = RECORD_END;
    events[4].number[METRIC_PARAM_STARTED] = NOW_NS;
    events[4].number[METRIC_PARAM_RECORDS] = events[4].number[METRIC_PARAM_SAMPLES] = 6;
    struct event_visitor visitor = playback_visitor(playback);
    for (size_t i = 0; i < COUNT_OF(events); i++)
        EXPECT_OK(visitor.visit(visitor.context, &events[i]));
    return playback_take(playback);
}

TEST(a_repeat_counts_once_and_what_is_missing_counts_as_lost)
{
    AUTO(profile_free) struct profile *profile = play_with_gaps(WINDOW_OPEN);
    EXPECT_INT(profile_total_weight(profile), 30);
    struct quality quality = profile->info.quality;
    EXPECT(quality.samples == 3 && quality.lost == 3);
    EXPECT(quality.truncated == 1 && quality.unnamed == 1);
    EXPECT_INT(profile->notes.count, 2);
    EXPECT_CONTAINS(profile->notes.items[0], "2 records are missing");
    EXPECT_CONTAINS(profile->notes.items[1], "1 record is missing");
}

TEST(a_gap_outside_the_window_is_not_reported)
{
    AUTO(profile_free)
    struct profile *profile = play_with_gaps((struct window){ 0, NOW_NS + 2 * NS_PER_SECOND });
    EXPECT_INT(profile->info.quality.samples, 1);
    ARRAY_EACH (note, &profile->notes)
        EXPECT(!strstr(*note, "gap"));
}

static struct error *check_decoded(void *context, const struct event *event)
{
    (void)context;
    if (event->missed) {
        EXPECT_INT(event->missed, 9);
        return NULL;
    }
    EXPECT_INT(event->time_ns, NOW_NS);
    EXPECT_STR(event->text[METRIC_PARAM_STACK], "a;bcd");
    EXPECT_INT(event->number[METRIC_PARAM_WEIGHT], 1ULL << 40);
    EXPECT_STR(event->text[METRIC_PARAM_JOB], "");
    return NULL;
}

TEST(records_are_read_as_pcp_packs_them_and_refused_if_cut_anywhere)
{
    int array = pmdaEventNewArray();
    struct timeval now = clock_timeval(NOW_NS);
    pmdaEventAddMissedRecord(array, &now, 9);
    pmdaEventAddRecord(array, &now, PM_EVENT_FLAG_POINT);
    pmdaEventAddParam(array, metric_pmid(METRIC_PARAM_STACK, 77), PM_TYPE_STRING,
                      &(pmAtomValue){ .cp = "a;bcd" });
    pmdaEventAddParam(array, pmID_build(77, CLUSTER_PARAM, 999), PM_TYPE_STRING,
                      &(pmAtomValue){ .cp = "of a later release" });
    pmdaEventAddParam(array, metric_pmid(METRIC_PARAM_JOB, 77), PM_TYPE_U32,
                      &(pmAtomValue){ .ul = 1 });
    pmdaEventAddParam(array, metric_pmid(METRIC_PARAM_WEIGHT, 77), PM_TYPE_U64,
                      &(pmAtomValue){ .ull = 1ULL << 40 });
    pmValueBlock *block = (pmValueBlock *)pmdaEventGetAddr(array);
    pmValueSet set = {
        metric_pmid(METRIC_EVENT_SAMPLES, 77), 1, PM_VAL_SPTR, { { .value.pval = block } }
    };
    pmResult result = { .numpmid = 1, .vset = { &set } };
    struct event_visitor visitor = { check_decoded, NULL };
    uint64_t count = 0;
    EXPECT_OK(event_visit_result(&result, visitor, &count));
    EXPECT_INT(count, 2);
    while (--block->vlen >= offsetof(pmEventArray, ea_record))
        EXPECT_ERROR(event_visit_result(&result, visitor, &count), ERROR_MALFORMED, "damaged");
    pmdaEventReleaseArray(array);
}
