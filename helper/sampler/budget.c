#include "sampler/budget.h"

#include "base/clock.h"

#include <sys/param.h>

enum {
    SAVED_SECONDS = 20,
    OWED_SECONDS = 2,
    CALM_REVIEWS = 3,
    /* By then it has met the target's usual code. */
    SETTLING_SECONDS = 300,
};

bool budget_is_over_memory(const struct budget *budget, uint64_t bytes)
{
    return budget->limits.memory_bytes && bytes > budget->limits.memory_bytes;
}

uint64_t budget_spent_ns(const struct budget *budget, struct budget_usage usage)
{
    return usage.cpu_ns - MIN(usage.cpu_ns, budget->last.cpu_ns);
}

/* Returns what was spent since the last review, as a multiple of what was allowed. */
static double settle_cpu(struct budget *budget, struct budget_usage usage)
{
    int64_t each_second = budget->limits.cpu_us_per_second * NS_PER_US;
    if (!each_second)
        return 0;
    double allowed = (double)each_second * (usage.time_ns - budget->last.time_ns) / NS_PER_SECOND;
    double spent = budget_spent_ns(budget, usage);
    int64_t credit = budget->credit_ns + (int64_t)(allowed - spent);
    budget->credit_ns = MAX(MIN(credit, SAVED_SECONDS * each_second), -OWED_SECONDS * each_second);
    return spent / allowed;
}

/* A target that needs more than the budget from the start would need as much again. */
static void check_growth(struct budget *budget, struct budget_usage usage)
{
    if (usage.time_ns - budget->first.time_ns < SETTLING_SECONDS * NS_PER_SECOND)
        budget->settled_bytes = MAX(budget->settled_bytes, usage.memory_bytes);
    budget->outgrown = budget_is_over_memory(budget, usage.memory_bytes) &&
                       usage.memory_bytes > budget->settled_bytes + budget->settled_bytes / 4;
}

void budget_review(struct budget *budget, struct budget_usage usage)
{
    if (!budget->slowdown) {
        budget->slowdown = 1;
        budget->credit_ns = budget->limits.cpu_us_per_second * NS_PER_US * SAVED_SECONDS;
        budget->first = budget->last = usage;
        return;
    }
    double load = settle_cpu(budget, usage);
    /* Fewer samples free nothing that is cached: they only stop the growth. */
    bool growing =
        budget_is_over_memory(budget, usage.memory_bytes) &&
        usage.memory_bytes > budget->last.memory_bytes + budget->limits.memory_bytes / 100;
    bool overspent = budget->credit_ns < 0 && load > 1;
    /* Twice the rate must fit, with some to spare. */
    bool calm = !growing && budget->credit_ns >= 0 && load < 0.45;
    budget->calm_reviews = calm ? budget->calm_reviews + 1 : 0;

    unsigned halvings = overspent && load > 2 ? 2 : overspent || growing;
    for (; halvings && 2 * budget->slowdown <= budget->most_slowdown; halvings--)
        budget->slowdown *= 2;
    if (budget->calm_reviews >= CALM_REVIEWS && budget->slowdown > 1) {
        budget->slowdown /= 2;
        budget->calm_reviews = 0;
    }
    check_growth(budget, usage);
    budget->last = usage;
}
