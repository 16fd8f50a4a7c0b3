#include "kinds/allocations/fault_pace.h"

#include "base/clock.h"

#include <sys/param.h>

enum {
    MOST_PERIOD = 4095,
    LOSS_FACTOR = 4,
};

void fault_pace_spend(struct fault_pace *pace, uint64_t time_ns, uint64_t faults, uint64_t cost_ns)
{
    overhead_spend(&pace->overhead, time_ns, cost_ns);
    pace->faults += faults;
}

bool fault_pace_keep(struct fault_pace *pace, uint64_t now, uint64_t cost_ns)
{
    uint64_t span_ns = MAX(now - pace->since_ns, 1), before = pace->period;
    bool is_too_low = pace->has_lost || overhead_is_exceeded(&pace->overhead, now);
    if (!is_too_low && span_ns < NS_PER_SECOND)
        return false;
    uint64_t wanted =
        pace->faults * cost_ns / MAX(overhead_allowed_ns(&pace->overhead, span_ns), 1) + 1;
    if (is_too_low)
        pace->period = MAX(wanted, before * (pace->has_lost ? LOSS_FACTOR : 2));
    else if (2 * wanted <= before || wanted > before + before / 4 + 1)
        pace->period = wanted;
    /* An odd one does not fall into step with blocks of some power of two. */
    pace->period = MIN(pace->period | 1, MOST_PERIOD);
    if (is_too_low)
        pace->overhead.paid_until_ns = 0;
    pace->was_sampled |= pace->period > 1;
    pace->has_lost = false;
    pace->since_ns = now;
    pace->faults = 0;
    return pace->period != before;
}
