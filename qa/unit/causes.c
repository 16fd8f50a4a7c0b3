/* The search for causes and peaks, on invented hosts whose samples and metrics are random. */
#include "analysis/causes.h"
#include "analysis/peaks.h"
#include "blocks/reader.h"
#include "support/invention.h"
#include "support/unit.h"

#include <math.h>

enum {
    HANDLERS = 200,
    DECOYS = 10,
};

static double uniform(void)
{
    return (invent_number(1 << 20) + 0.5) / (1 << 20);
}

static double normal(void)
{
    return sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform());
}

static unsigned poisson(double mean)
{
    if (mean > 30)
        return fmax(0, round(mean + sqrt(mean) * normal()));
    unsigned count = 0;
    double left = mean + log(uniform());
    for (; left > 0; count++)
        left += log(uniform());
    return count;
}

enum {
    LENGTH = 150
};

struct series {
    double at[LENGTH];
};

static struct series bursts(void)
{
    struct series series = { 0 };
    for (size_t i = invent_number(20); i < LENGTH; i += 4 + invent_number(26))
        for (size_t end = i + 2 + invent_number(8); i < end && i < LENGTH; i++)
            series.at[i] = 1;
    return series;
}

static struct series drift(double memory)
{
    struct series series = { 0 };
    for (size_t i = 1; i < LENGTH; i++)
        series.at[i] = memory * series.at[i - 1] + normal();
    return series;
}

static struct series spikes(void)
{
    struct series series = { 0 };
    for (int spike = invent_number(3); spike >= 0; spike--) {
        size_t first = invent_number(LENGTH - 3);
        for (size_t i = invent_number(3) + 1; i--;)
            series.at[first + i] = 1;
    }
    return series;
}

static struct series scaled(struct series series, double base, double factor)
{
    for (size_t i = 0; i < LENGTH; i++)
        series.at[i] = base + factor * series.at[i];
    return series;
}

static struct series noisy(struct series series, double noise)
{
    for (size_t i = 0; i < LENGTH; i++)
        series.at[i] += noise * normal();
    return series;
}

static struct series wandering_load(void)
{
    struct series load = drift(0.9);
    for (size_t i = 0; i < LENGTH; i++)
        load.at[i] = exp(0.2 * load.at[i]);
    return load;
}

static const char job;

static struct activity *empty_host(void)
{
    interval_list intervals = { 0 };
    for (uint64_t i = 0; i < LENGTH; i++)
        *ARRAY_PUSH(&intervals) = (struct interval){ i * NS_PER_SECOND, (i + 1) * NS_PER_SECOND };
    return activity_new(intervals);
}

/* `means` are numbers of samples. */
static void run(struct activity *host, const char *stack, struct series means)
{
    AUTO(block_release) struct block block = { 0 };
    block_of_text(&(struct block_stack){ 0 }, stack, &block);
    block.entries.count = 0;
    for (uint64_t i = 0; i < LENGTH; i++) {
        uint64_t count = poisson(means.at[i]);
        if (count)
            *ARRAY_PUSH(&block.entries) = (struct block_entry){ i * NS_PER_SECOND, count, count,
                                                                .leaf = block.nodes.count - 1 };
    }
    activity_add(host, &job, &block);
}

/* All its handlers follow the load, and some have bursts or spikes of their own too. */
static struct activity *busy_host(struct series load, unsigned decoys)
{
    struct activity *host = empty_host();
    for (unsigned i = 0; i < HANDLERS; i++) {
        AUTO(free) char *stack = xasprintf("server;main;serve;handler_%u;burn;memcpy", i);
        run(host, stack, scaled(load, 0, 0.2));
        if (i < decoys)
            run(host, stack, i % 2 ? scaled(bursts(), 0, 6) : scaled(spikes(), 0, 30));
    }
    return host;
}

static void finish(struct activity *host)
{
    AUTO(map_release) struct map jobs = { 0 };
    map_set_number(&jobs, (uintptr_t)&job, true);
    activity_finish(host, &jobs);
    for (size_t i = 0; i < LENGTH; i++)
        host->seconds[i] = 1;
}

static struct causes ask(struct activity *host, struct series metric, bool is_gauge)
{
    struct series changes = { 0 };
    for (size_t i = 1; i < LENGTH; i++)
        changes.at[i] = metric.at[i] - metric.at[i - 1];
    finish(host);
    return causes_find(host, metric.at, is_gauge ? changes.at : NULL);
}

/* The names of all causes, with blanks between. It lasts until the next call. */
static const char *causes_of(struct activity *host, struct series metric, bool is_gauge)
{
    static struct buffer names;
    AUTO(causes_release) struct causes causes = ask(host, metric, is_gauge);
    names.size = 0;
    ARRAY_EACH (cause, &causes.all)
        buffer_printf(&names, "%s%s", names.size ? " " : "",
                      attribution_function(host, cause->attribution.function)->name);
    return buffer_text(&names);
}

TEST(the_caller_that_rose_is_named_and_not_its_callers_or_shared_callees)
{
    FOR_EACH_SEED (3) {
        AUTO(activity_free) struct activity *host = busy_host(wandering_load(), DECOYS);
        struct series active = bursts();
        run(host, "server;main;serve;handler_77;burn;memcpy", scaled(active, 0, 8));
        EXPECT_STR(causes_of(host, noisy(active, 0.2), false), "handler_77");
    }
}

TEST(a_job_is_named_and_not_its_steps_or_the_system_calls_that_only_it_makes)
{
    FOR_EACH_SEED (3) {
        AUTO(activity_free) struct activity *host = busy_host(wandering_load(), DECOYS);
        struct series active = bursts();
        run(host, "server;main;tick;checkpoint;sort_pages;qsort", scaled(active, 0, 6));
        run(host, "server;main;tick;checkpoint;write_pages;pwrite;vfs_write_[k]",
            scaled(active, 0, 6));
        run(host, "server;main;tick;poll_timers", scaled(active, 5, 0));
        EXPECT_STR(causes_of(host, noisy(active, 0.2), false), "checkpoint");
    }
}

TEST(two_causes_are_both_named_and_not_their_common_caller)
{
    FOR_EACH_SEED (3) {
        AUTO(activity_free) struct activity *host = busy_host(wandering_load(), 0);
        struct series first = bursts(), second = bursts(), both;
        run(host, "cron;main;run_jobs;backup", scaled(first, 0, 25));
        run(host, "cron;main;run_jobs;rotate", scaled(second, 0, 20));
        for (size_t i = 0; i < LENGTH; i++)
            both.at[i] = first.at[i] + second.at[i];
        const char *names = causes_of(host, both, false);
        EXPECT_CONTAINS(names, "backup");
        EXPECT_CONTAINS(names, "rotate");
        EXPECT_INT(strlen(names), strlen("backup rotate"));
    }
}

TEST(a_cause_that_takes_its_time_from_the_others_is_found)
{
    FOR_EACH_SEED (3) {
        struct series active = bursts();
        AUTO(activity_free) struct activity *host = busy_host(scaled(active, 1, -1), 0);
        run(host, "server;main;compact (db.py:3)_[j];dumps (/usr/lib/python3.11/json/a.py:1)_[j]",
            scaled(active, 0, 40));
        EXPECT_STR(causes_of(host, noisy(active, 0.2), false), "compact");
    }
}

TEST(a_cause_that_is_all_that_runs_is_found)
{
    FOR_EACH_SEED (3) {
        AUTO(activity_free) struct activity *host = empty_host();
        struct series active = bursts();
        run(host, "logd;main;flush;write", scaled(active, 0, 19));
        EXPECT_STR(causes_of(host, noisy(active, 0.2), false), "flush");
    }
}

TEST(a_cause_with_a_period_is_found)
{
    for (size_t period = 3; period < 50; period *= 2) {
        AUTO(activity_free) struct activity *host = busy_host(wandering_load(), DECOYS);
        struct series active;
        for (size_t i = 0; i < LENGTH; i++)
            active.at[i] = i % period < period / 3;
        run(host, "cron;main;backup", scaled(active, 0, 19));
        EXPECT_STR(causes_of(host, noisy(active, 0.1), false), "backup");
    }
}

TEST(one_burst_is_enough_and_a_named_function_is_preferred)
{
    FOR_EACH_SEED (3) {
        AUTO(activity_free) struct activity *host = busy_host(wandering_load(), 0);
        struct series active = { 0 };
        for (size_t i = 5 + invent_number(LENGTH - 25), end = i + 16; i < end; i++)
            active.at[i] = 1;
        run(host, "py;load (a.py:1)_[j];load.<locals>.<listcomp> (a.py:2)_[j]",
            scaled(active, 0, 19));
        EXPECT_STR(causes_of(host, noisy(active, 0.05), false), "load");
    }
}

TEST(a_leak_is_found_by_the_rise_of_a_level)
{
    FOR_EACH_SEED (3) {
        AUTO(activity_free) struct activity *host = busy_host(wandering_load(), DECOYS);
        struct series active = bursts(), held = noisy(active, 0.1);
        for (size_t i = 1; i < LENGTH; i++)
            held.at[i] += held.at[i - 1];
        run(host, "server;main;serve;cache_put;malloc", scaled(active, 0, 8));
        EXPECT_STR(causes_of(host, held, true), "cache_put");
    }
}

TEST(one_huge_value_does_not_hide_a_cause)
{
    FOR_EACH_SEED (3) {
        AUTO(activity_free) struct activity *host = busy_host(wandering_load(), 0);
        struct series active = bursts(), metric = noisy(active, 0.1);
        metric.at[invent_number(LENGTH)] = 1e4;
        run(host, "server;main;serve;flush", scaled(active, 0, 10));
        EXPECT_STR(causes_of(host, metric, false), "flush");
    }
}

TEST(a_metric_that_follows_the_load_singles_out_nothing)
{
    unsigned asked = 0, wrong = 0;
    FOR_EACH_SEED (4) {
        struct series load = wandering_load();
        AUTO(activity_free) struct activity *host = busy_host(scaled(load, 0, 3), 0);
        if (invent_number(2))
            run(host, "other;main;spin", scaled(load, 30, 0));
        AUTO(causes_release) struct causes causes = ask(host, noisy(load, 0.05), false);
        wrong += causes.verdict != CAUSES_OVERALL_LOAD;
        asked++;
    }
    EXPECT(wrong <= asked / 50);
}

TEST(unrelated_metrics_of_any_shape_seldom_have_a_cause)
{
    unsigned asked = 0, found[6] = { 0 }, all = 0;
    FOR_EACH_SEED (8) {
        AUTO(activity_free) struct activity *host = busy_host(wandering_load(), 3 * DECOYS);
        for (int i = 0; i < 12; i++) {
            AUTO(free) char *stack = xasprintf("drifter;main;task_%d", i);
            run(host, stack, scaled(drift(i < 4 ? 1 : i < 8 ? 0.95 : 0.8), 60, i < 4 ? 2 : 5));
        }
        struct series metrics[] = {
            noisy(bursts(), 0.1), noisy(spikes(), 0.01), drift(1), drift(0.95), drift(0.8), drift(0)
        };
        for (size_t i = 0; i < COUNT_OF(metrics); i++, asked++) {
            bool any = *causes_of(host, metrics[i], false);
            found[i] += any;
            all += any;
        }
    }
    if (getenv("QA_SEEDS"))
        printf("of %u each: %u bursts, %u spikes, %u walks, %u and %u drifts, %u noise\n",
               asked / 6, found[0], found[1], found[2], found[3], found[4], found[5]);
    EXPECT(all <= 1 + asked / 50);
}

TEST(a_function_counts_once_in_a_stack_that_recurses)
{
    AUTO(activity_free) struct activity *host = empty_host();
    run(host, "p;a;b;a;b;a", scaled(bursts(), 50, 0));
    finish(host);
    bool all[LENGTH];
    memset(all, true, sizeof(all));
    AUTO(free) double *rates = activity_rates(host, all);
    /* The process, a and b, and the pairs p>a, a>b and b>a. */
    EXPECT_INT(host->items.count, 1 + 6);
    for (item_id item = 1; item < host->items.count; item++)
        EXPECT(fabs(rates[item] - rates[0]) < 1e-6);
}

enum {
    DAY = 86400
};

static double *day_of_load(void)
{
    double *load = xcalloc(DAY, sizeof(*load));
    for (size_t i = 0; i < DAY; i++)
        load[i] = poisson(60 - 30 * cos(2 * M_PI * i / DAY));
    return load;
}

TEST(a_days_own_rhythm_and_noise_are_no_peaks)
{
    AUTO(free) double *load = day_of_load();
    peak_list peaks = peaks_find(load, DAY, 1);
    free(peaks.items);
    EXPECT_INT(peaks.count, 0);
}

TEST(short_and_long_peaks_are_found_with_their_edges)
{
    AUTO(free) double *load = day_of_load();
    static const struct peak planted[] = { { 50000, 50003, 300 },
                                           { 30000, 30900, 80 },
                                           { 1000, 1040, 45 } };
    for (size_t i = 0; i < COUNT_OF(planted); i++)
        for (size_t at = planted[i].first; at < planted[i].end; at++)
            load[at] += planted[i].height;
    for (size_t at = 60000; at < 61000; at++)
        load[at] = NAN;
    peak_list peaks = peaks_find(load, DAY, 1);
    EXPECT_INT(peaks.count, COUNT_OF(planted));
    for (size_t i = 0; i < COUNT_OF(planted); i++) {
        EXPECT_INT(peaks.items[i].first, planted[i].first);
        EXPECT_INT(peaks.items[i].end, planted[i].end);
    }
    free(peaks.items);
}
