#include "support/unit.h"

#include "base/clock.h"
#include "sampler/budget.h"

#define MIB (1ULL << 20)

/* 10 ms of CPU time a second, and 64 MiB. */
static struct budget budget_at_19_hz(void)
{
    return (struct budget){ .limits = { 10000, 64 * MIB }, .most_slowdown = 19 };
}

/* A collector that takes `full_ms` a second at its full rate. Returns the milliseconds it took. */
static uint64_t pass(struct budget *budget, unsigned seconds, uint64_t full_ms, uint64_t growth)
{
    struct budget_usage usage = budget->last, before = usage;
    while (seconds--) {
        usage.time_ns += NS_PER_SECOND;
        usage.cpu_ns += full_ms * NS_PER_MS / (budget->slowdown ? budget->slowdown : 1);
        usage.memory_bytes += growth;
        budget_review(budget, usage);
    }
    return (usage.cpu_ns - before.cpu_ns) / NS_PER_MS;
}

TEST(the_rate_falls_until_the_cost_fits_and_rises_when_the_load_has_gone)
{
    struct budget budget = budget_at_19_hz();
    pass(&budget, 30, 60, 0);
    EXPECT_INT(budget.slowdown, 8);
    EXPECT(pass(&budget, 600, 60, 0) <= 6000);
    EXPECT_INT(budget.slowdown, 8);
    pass(&budget, 30, 4, 0);
    EXPECT_INT(budget.slowdown, 1);
}

TEST(a_burst_is_paid_from_savings_and_the_rate_stays_above_one_a_second)
{
    struct budget budget = budget_at_19_hz();
    pass(&budget, 5, 1, 0);
    pass(&budget, 1, 150, 0);
    EXPECT_INT(budget.slowdown, 1);
    pass(&budget, 60, 1000, 0);
    EXPECT_INT(budget.slowdown, 16);
}

TEST(growth_past_the_memory_budget_lowers_the_rate_and_at_last_asks_for_a_new_collector)
{
    struct budget budget = budget_at_19_hz();
    pass(&budget, 60, 1, MIB);
    EXPECT_INT(budget.slowdown, 1);
    pass(&budget, 10, 1, MIB);
    EXPECT(budget.slowdown > 1);
    /* It needed that much from the start, and sampling less would give none of it back. */
    pass(&budget, 600, 1, 0);
    EXPECT(budget.slowdown == 1 && !budget.outgrown);
    pass(&budget, 20, 1, MIB);
    EXPECT(budget.outgrown);
}
