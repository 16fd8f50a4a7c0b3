#include "blocks/reader.h"
#include "common/shared_cache.h"
#include "model/labels.h"
#include "query/bars.h"
#include "query/overlaps.h"
#include "query/selector.h"
#include "query/series_labels.h"
#include "query/stack_finder.h"
#include "support/unit.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

static bool admits(const char *text, const char *value)
{
    AUTO(selector_release) struct selector selector = { 0 };
    AUTO(buffer_release) struct buffer set = { 0 };
    labels_add(&set, (struct label){ "a", value });
    bool admitted;
    EXPECT_OK(selector_parse(text, &selector));
    EXPECT_OK(selector_admits(&selector, labels_in(&set), false, &admitted));
    return admitted;
}

TEST(selectors_mean_what_they_do_in_prometheus)
{
    EXPECT(admits("", "x") && admits("{}", "x") && admits(" { a = 'x' , } ", "x"));
    EXPECT(admits("{b=\"\"}", "x") && admits("{b!=\"y\"}", "x") && !admits("{b=~\".+\"}", "x"));
    EXPECT(admits("{a=~\"x|xy\"}", "xy") && !admits("{a=~\"x|y\"}", "xy"));
    EXPECT(admits("{a=~`(?i)WEB\\d\\-.`}", "web1-é") && admits("{a!~\"web\"}", "web1"));
    EXPECT(admits("{\"a\"=\"\\u00e9\\x41\\101\\\",}\"}", "éAA\",}"));
    EXPECT(!admits("name{a=\"x\"}", "x"));
}

TEST(a_wrong_selector_is_refused_with_its_place)
{
    static const char *const cases[][2] = {
        { "a=\"x\"", "{ at byte 2" },
        { "{a=\"x}", "a closing quote" },
        { "{a~\"x\"}", "=, !=, =~ or !~" },
        { "{a=\"x\" b=\"y\"}", "a comma or } at byte 8" },
        { "{a=~\"\\d\"}", "second backslash" },
        { "{a=\"\\x00\"}", "known escape" },
        { "{,}", "a label's name" },
        { "{} or {}", "its end" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(selector_release) struct selector selector = { 0 };
        EXPECT_ERROR(selector_parse(cases[i][0], &selector), ERROR_USAGE, cases[i][1]);
    }
}

static void expect_type(const char *kind, const char *request, unsigned value, const char *type)
{
    struct series_job series;
    series_job_init(&series, &(struct listed_job){ "id", "", kind, .request = request }, "host");
    EXPECT(value < series.value_count);
    EXPECT_STR(labels_find(labels_in(&series.sets[value]), LABEL_PROFILE_TYPE), type);
    series_job_release(&series);
}

TEST(each_value_of_a_kind_is_a_profile_type)
{
    expect_type("heap", "", 0, "memory:inuse_space:bytes:space:bytes");
    expect_type("alloc", "", 1, "memory:alloc_objects:count:space:bytes");
    expect_type("vfs-latency", "", 0,
                "vfs_latency:vfs_latency:nanoseconds:vfs_latency:nanoseconds");
    expect_type("event", "pid=1 kind=event event=cache-misses", 0,
                "event:cache_misses:count:event:count");
}

TEST(a_pods_service_is_its_container_and_labels_are_valid_utf8)
{
    AUTO(block_release) struct block block = { 0 };
    AUTO(buffer_release) struct buffer job = { 0 }, set = { 0 };
    block_of_text(&(struct block_stack){ { 7, 8, "t\xff", "/user.slice/session-1.scope" } },
                  "kworker/3:1;f", &block);
    series_labels_of(&job, &block, block.entries.items, &set);
    EXPECT_STR(labels_find(labels_in(&set), LABEL_SERVICE), "kworker");
    EXPECT_STR(labels_find(labels_in(&set), LABEL_THREAD), "t\\xff");
    block.threads.items->container = "shop/cart-1/app";
    series_labels_of(&job, &block, block.entries.items, &set);
    EXPECT_STR(labels_find(labels_in(&set), LABEL_SERVICE), "shop/app");
}

static struct overlap_job *job_of(struct overlaps *overlaps, const char *id, unsigned from,
                                  unsigned until, uint32_t pid, bool samples_whole_host)
{
    overlaps_add_span(overlaps, id,
                      (struct rollup_span){ from * NS_PER_SECOND, until * NS_PER_SECOND,
                                            .samples_whole_host = samples_whole_host });
    overlap_job_add_process(overlaps_job(overlaps, id), pid);
    return overlaps_job(overlaps, id);
}

TEST(a_job_yields_only_where_another_sampled_the_same_process)
{
    struct overlaps overlaps = { 0 };
    struct overlap_job *first = job_of(&overlaps, "1", 0, 30, 7, false);
    job_of(&overlaps, "2", 0, 30, 8, false);
    job_of(&overlaps, "3", 30, 40, 7, false);
    EXPECT(!overlaps_find(&overlaps));
    struct overlap_job *host = job_of(&overlaps, "4", 10, 20, 9, true);
    EXPECT(overlaps_find(&overlaps));
    EXPECT(!overlap_job_yields(first, 7, 9) && overlap_job_yields(first, 7, 10));
    EXPECT(overlap_job_yields(first, 7, 19) && !overlap_job_yields(first, 7, 20));
    EXPECT(!overlap_job_yields(host, 7, 15));
    overlaps_release(&overlaps);
}

TEST(the_cache_drops_its_oldest_values_and_outlasts_a_killed_process)
{
    EXPECT_OK(shared_cache_open(1000));
    AUTO(buffer_release) struct buffer key = { 0 }, value = { 0 };
    for (unsigned i = 0; i < 200; i++) {
        key.size = value.size = 0;
        buffer_printf(&key, "%u", i % 100);
        buffer_printf(&value, "%040u", i % 100);
        if (i < 100) {
            shared_cache_put(&key, &value);
            continue;
        }
        AUTO(buffer_release) struct buffer found = { 0 };
        bool is_kept = shared_cache_get(&key, &found);
        EXPECT(i < 170 ? !is_kept : i < 180 || is_kept);
        EXPECT_STR(buffer_text(&found), is_kept ? buffer_text(&value) : "");
    }
    pid_t pid = fork();
    if (!pid && shared_cache_claim(&key, true))
        raise(SIGSTOP);
    waitpid(pid, NULL, WUNTRACED);
    EXPECT(!shared_cache_claim(&key, false));
    kill(pid, SIGKILL);
    EXPECT(shared_cache_claim(&key, true));
    shared_cache_unclaim(&key);
    waitpid(pid, NULL, 0);
}

/* Of a bar at that level, or 0. */
static int64_t total_of(const struct bars *bars, unsigned level, const char *name)
{
    int64_t total = 0;
    ARRAY_EACH (bar, &bars->all)
        if (bar->level == level && !strcmp(bars->names.items[bar->name], name)) {
            EXPECT(!total);
            total = bar->total[0];
        }
    return total;
}

static void place_text(struct query_result *result, size_t shown, const char *text, uint64_t weight)
{
    AUTO(block_release) struct block block = { 0 };
    block_of_text(&(struct block_stack){ .count = 1, .weight = weight }, text, &block);
    AUTO(stack_finder_release) struct stack_finder finder = stack_finder_new(&block, result, shown);
    node_id node = stack_finder_node(&finder, block.entries.items, weight);
    result->nodes.items[node].weight += weight;
}

TEST(a_large_graph_leaves_out_rare_stacks_and_finds_what_comes_late)
{
    const int64_t rare = 100000, late = 20000, heavy = 5000;
    for (size_t shown = 0; shown <= 100; shown += 100) {
        AUTO(query_result_release) struct query_result result = query_result_new();
        for (int64_t i = 0; i < rare; i++) {
            AUTO(free) char *text = xasprintf("app;main;once_%" PRId64 ";leaf", i);
            place_text(&result, shown, text, 1);
            if (i >= rare - late)
                place_text(&result, shown, "app;main;late;and;deep", 1);
        }
        place_text(&result, shown, "newcomer;long_wait", heavy);
        EXPECT(shown ? result.nodes.count < rare / 5 : result.nodes.count > 2 * rare);

        AUTO(bars_release) struct bars bars = { 0 };
        bars_make(&result, NULL, 100, &bars);
        int64_t all = rare + late + heavy, found = total_of(&bars, 5, "deep");
        EXPECT_INT(bars.all.items->total[0], all);
        EXPECT_INT(total_of(&bars, 2, "main"), rare + late);
        EXPECT_INT(total_of(&bars, 2, "long_wait"), heavy);
        EXPECT(found <= late && late - found <= (shown ? all / 100 : 0));
        EXPECT(total_of(&bars, 3, "other") >= rare - 100);
        EXPECT(!total_of(&bars, 3, QUERY_RARE_FRAMES));
    }
}
