#include "kinds/overhead.h"

#include "base/clock.h"

#include <stdlib.h>
#include <sys/param.h>

/* Of the share. The rest is for what cannot be counted, such as the caches that an event spoils. */
#define USED_PART 0.7

struct overhead overhead_of(double share)
{
    uint64_t seed = clock_monotonic_ns();
    return (struct overhead){ .share = share, .random = { seed, seed >> 16, seed >> 32 } };
}

static bool is_unlimited(const struct overhead *overhead)
{
    return overhead->share >= 1 && overhead->slowdown <= 1;
}

static double usable_share(const struct overhead *overhead)
{
    return overhead->share * USED_PART / MAX(overhead->slowdown, 1);
}

uint64_t overhead_allowed_ns(const struct overhead *overhead, uint64_t span_ns)
{
    return is_unlimited(overhead) ? INT64_MAX
                                  : (uint64_t)((double)span_ns * usable_share(overhead));
}

static uint64_t time_to_pay_ns(const struct overhead *overhead, uint64_t cost_ns)
{
    return is_unlimited(overhead) ? 0 : (uint64_t)((double)cost_ns / usable_share(overhead));
}

void overhead_spend(struct overhead *overhead, uint64_t time_ns, uint64_t cost_ns)
{
    overhead->paid_until_ns =
        MAX(overhead->paid_until_ns, time_ns) + time_to_pay_ns(overhead, cost_ns);
}

bool overhead_is_exceeded(const struct overhead *overhead, uint64_t now_ns)
{
    return !is_unlimited(overhead) && overhead->paid_until_ns > now_ns + NS_PER_SECOND;
}

uint64_t overhead_pause_ns(struct overhead *overhead, uint64_t cost_ns, uint64_t least_ns)
{
    double mean_ns = (double)MAX(time_to_pay_ns(overhead, cost_ns), least_ns);
    return (uint64_t)(mean_ns * (0.25 + 1.5 * erand48(overhead->random)));
}
