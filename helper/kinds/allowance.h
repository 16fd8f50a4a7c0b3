/* A rate of events that a kind may follow one by one, with room for a burst. */
#pragma once

#include "base/clock.h"
#include "sampler/sampler.h"

#include <stdbool.h>
#include <sys/param.h>

enum {
    /* A sample with its stack takes about 6 us of the thread's time, or 40 if it is held. These
     * are for the default of overhead=. */
    ALLOWED_PER_SECOND = 4000,
    ALLOWED_HELD_PER_SECOND = 1000,
    CPUS_TO_AN_ALLOWANCE = 4,
    MOST_ALLOWANCES = 5, /* what one worker unwinds with ease */
};

static inline uint64_t allowance_rate(const struct sampler *sampler, bool held)
{
    size_t shares = MIN(MAX(sampler->cpus.count / CPUS_TO_AN_ALLOWANCE, 1), MOST_ALLOWANCES);
    double scale = shares * sampler->request->overhead * 100 / REQUEST_DEFAULT_OVERHEAD_PERCENT;
    double rate =
        MIN(scale, MOST_ALLOWANCES) * (held ? ALLOWED_HELD_PER_SECOND : ALLOWED_PER_SECOND);
    return MAX((uint64_t)rate / MAX(sampler->budget.slowdown, 1), 1);
}

/* Set `burst_ns`: how far ahead of their rate events may get. */
struct allowance {
    uint64_t burst_ns;
    uint64_t paid_until_ns;
    bool overdrawn;
};

static inline void allowance_spend(struct allowance *allowance, uint64_t time_ns, uint64_t rate)
{
    allowance->paid_until_ns = MAX(allowance->paid_until_ns, time_ns) + NS_PER_SECOND / rate;
    allowance->overdrawn |= allowance->paid_until_ns > time_ns + allowance->burst_ns;
}
