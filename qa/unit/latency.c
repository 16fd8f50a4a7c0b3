#include "analysis/latency_report.h"
#include "analysis/merge.h"

#include "support/unit.h"

static char *text_of(const char *subject, uint64_t from_ns, uint64_t to_ns)
{
    struct latency latency = { .cost_ns = 2000, .noise_ns = 500, .overhead_ns = 8000 };
    snprintf(latency.subject, sizeof(latency.subject), "%s", subject);
    for (uint64_t ns = from_ns; ns <= to_ns; ns++)
        latency_add(&latency, ns, 1);
    return latency_format(&latency);
}

TEST(every_duration_falls_in_the_bucket_that_spans_it)
{
    for (uint64_t ns = 0; ns < 1ULL << LATENCY_POWERS; ns += 1 + ns / 7) {
        struct latency latency = { 0 };
        latency_add(&latency, ns, 1);
        size_t bucket = 0;
        while (!latency.buckets[bucket])
            bucket++;
        EXPECT(latency_bucket_ns(bucket) <= ns && ns < latency_bucket_ns(bucket + 1));
    }
}

TEST(figures_survive_as_text_and_percentiles_are_within_two_percent)
{
    AUTO(free) char *text = text_of("a::b of=c", 1, 100000);
    struct latency latency;
    EXPECT(latency_parse(text, &latency));
    EXPECT_STR(latency.subject, "a::b of=c");
    EXPECT_INT(latency.count, 100000);
    EXPECT_INT(latency.min_ns, 1);
    EXPECT_INT(latency.max_ns, 100000);
    EXPECT_INT(latency_mean_ns(&latency), 50000);
    for (uint64_t percent = 1; percent <= 100; percent++) {
        uint64_t ns = latency_percentile_ns(&latency, (double)percent);
        EXPECT(ns >= percent * 980 && ns <= percent * 1020);
    }
}

TEST(a_sum_is_what_one_histogram_would_be_and_a_difference_undoes_it)
{
    AUTO(free) char *low = text_of("f", 10, 1023), *high = text_of("f", 1024, 5000);
    AUTO(free) char *whole = text_of("f", 10, 5000), *none = text_of("f", 1, 0), *sum = NULL;
    latency_merge(&sum, none);
    latency_merge(&sum, high);
    latency_merge(&sum, low);
    latency_merge(&sum, NULL);
    EXPECT_STR(sum, whole);

    struct latency part, earlier;
    EXPECT(latency_parse(whole, &part) && latency_parse(low, &earlier));
    latency_subtract(&part, &earlier);
    AUTO(free) char *rest = latency_format(&part);
    EXPECT_STR(rest, high);
}

TEST(a_sum_of_hosts_has_all_their_calls)
{
    AUTO(profile_free) struct profile *one = profile_new(), *other = profile_new();
    AUTO(profile_free) struct profile *sum = merge_begin((struct detail){ 0 }, SIZE_MAX);
    one->info.kind = other->info.kind = profile_kind_find("latency");
    one->info.latency = text_of("f", 1, 10);
    other->info.latency = text_of("f", 11, 30);
    EXPECT_OK(merge_profile(sum, one, NULL));
    EXPECT_OK(merge_profile(sum, other, NULL));
    AUTO(free) char *whole = text_of("f", 1, 30);
    EXPECT_STR(sum->info.latency, whole);
}

TEST(damaged_or_later_histograms_are_not_read_and_unknown_keys_are_passed_over)
{
    const char *bad[] = { "",
                          "2 buckets= of=f",
                          "1 buckets=1:2",
                          "1 buckets=1 of=f",
                          "1 min=2 of=f",
                          "1 sum=-1 of=f",
                          "1 buckets=1:18446744073709551615,2:1 of=f" };
    struct latency latency;
    for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
        EXPECT(!latency_parse(bad[i], &latency));
    EXPECT(latency_parse("1 new=x buckets=18446744073709551615:3 of=f", &latency));
    EXPECT_INT(latency.count, 3);
}

TEST(a_report_has_a_row_for_each_power_of_two_and_admits_noise)
{
    AUTO(free) char *text = text_of("f", 100, 599);
    AUTO(latency_report_release) struct latency_report report = latency_report_of(text);
    AUTO(buffer_release) struct buffer out = { 0 };
    latency_report_text(&report, &out);
    EXPECT_INT(report.row_count, 3);
    EXPECT_CONTAINS(buffer_text(&out), "f: 500 calls, min 100 ns, mean 349 ns, max 599 ns");
    EXPECT_CONTAINS(buffer_text(&out), "too fast to time");
    EXPECT_CONTAINS(buffer_text(&out),
                    "    0 ns to  256 ns         156 |#########################\n");
}
