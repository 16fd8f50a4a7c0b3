#include "kinds/kinds.h"
#include "analysis/waiting.h"
#include "base/clock.h"
#include "kinds/allowance.h"
#include "render/palette.h"
#include "request/counters.h"
#include "request/rules.h"
#include "support/unit.h"

static bool is_refused(const char *text, const char *words)
{
    AUTO(request_free) struct request *request = request_new();
    AUTO(error_free) struct error *err = request_parse(request, text);
    if (!err)
        err = request_check_target(request);
    return err && strstr(err->message, words);
}

TEST(every_kind_can_be_collected_and_has_a_palette)
{
    for (size_t i = 0; i < profile_kind_count; i++) {
        const struct palette *palette;
        EXPECT_STR(kind_of(&profile_kinds[i])->name, profile_kinds[i].name);
        EXPECT_OK(palette_find(profile_kinds[i].palette, &palette));
    }
}

TEST(keys_go_only_with_their_kinds)
{
    EXPECT(is_refused("pid=1 kind=wall minwait=1ms", "give kind=offcpu"));
    EXPECT(is_refused("pid=1 event=cycles", "give kind=event"));
    EXPECT(is_refused("pid=1 kind=event", "needs event="));
    EXPECT(is_refused("pid=1 kind=event event=cache-miss", "did you mean cache-misses"));
    EXPECT(is_refused("pid=1 kind=csw period=0", "out of range"));
    EXPECT(is_refused("pid=1 kind=offcpu minwait=10", "10ms"));
    EXPECT(is_refused("pid=1 kind=offcpu minwait=-1ms", "10ms"));
}

TEST(a_minimum_wait_is_written_as_it_can_be_read)
{
    AUTO(request_free) struct request *request = request_new();
    AUTO(buffer_release) struct buffer text = { 0 };
    EXPECT_OK(request_parse(request, "kind=offcpu minwait=1.5ms"));
    request_format(request, false, &text);
    EXPECT_STR(buffer_text(&text), "kind=offcpu minwait=1500us");
}

TEST(counters_have_the_kernels_numbers)
{
    struct counter counter;
    EXPECT_OK(counter_find("cache-misses", &counter));
    EXPECT(counter.type == PERF_TYPE_HARDWARE && counter.config == PERF_COUNT_HW_CACHE_MISSES);
    EXPECT_OK(counter_find("dTLB-store-misses", &counter));
    EXPECT_INT(counter.type, PERF_TYPE_HW_CACHE);
    EXPECT_INT(counter.config, PERF_COUNT_HW_CACHE_DTLB | PERF_COUNT_HW_CACHE_OP_WRITE << 8 |
                                   PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
    EXPECT_OK(counter_find("r01c2", &counter));
    EXPECT(counter.type == PERF_TYPE_RAW && counter.config == 0x1c2);
}

TEST(an_allowance_bears_its_rate_for_ever_and_a_burst_for_a_while)
{
    struct allowance allowance = { .burst_ns = 100 * NS_PER_MS };
    for (uint64_t ms = 0; ms < 5000; ms++)
        allowance_spend(&allowance, ms * NS_PER_MS, 1000);
    for (int i = 0; i < 100; i++)
        allowance_spend(&allowance, 5000 * NS_PER_MS, 1000);
    EXPECT(!allowance.overdrawn);
    allowance_spend(&allowance, 5000 * NS_PER_MS, 1000);
    EXPECT(allowance.overdrawn);
}

static node_id add(struct profile *profile, const char *stack, double weight)
{
    return profile_add_stack(profile, PROFILE_ROOT, stack, strlen(stack), weight);
}

TEST(a_function_is_waiting_if_most_of_its_time_is)
{
    AUTO(profile_free) struct profile *profile = profile_new();
    add(profile, "main;read;pipe_read_[k];[sleeping]", 5);
    add(profile, "main;read", 1);
    add(profile, "main;parse", 3);
    add(profile, "main;parse;[waiting for CPU];[preempted]", 2);
    AUTO(free) bool *waiting = waiting_names(profile);
    EXPECT(waiting[names_intern_text(profile->names, "main")] &&
           waiting[names_intern_text(profile->names, "read")]);
    EXPECT(!waiting[names_intern_text(profile->names, "parse")]);
}
