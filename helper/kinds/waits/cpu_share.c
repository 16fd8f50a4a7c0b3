#include "kinds/waits/cpu_share.h"

#include "base/clock.h"
#include "sampler/budget_control.h"

#include <sys/param.h>

enum {
    REVIEW_MS = 500,
    USUAL_COST_US = 100,
};

/* The rest of a share is for the work that is not paced, such as starting and reading symbols. */
#define USED_PART 0.7
/* Spending more than this on estimates would only take a CPU from the target. */
#define MOST_OVERHEAD 0.25

double cpu_share_of(const struct sampler *sampler, unsigned cpus)
{
    double share = MIN(sampler->request->overhead, MOST_OVERHEAD) * MIN(cpus, sampler->cpus.count);
    return USED_PART * MIN(share, sampler_cpu_limit(sampler)) / MAX(sampler->budget.slowdown, 1);
}

void cpu_share_review(struct cpu_share *share, uint64_t now)
{
    if (now < share->reviewed_ns + REVIEW_MS * NS_PER_MS)
        return;
    uint64_t own_ns = sampler_cpu_ns(), workers_ns = sampler_worker_cpu_ns(share->sampler);
    double part = (double)(workers_ns - MIN(share->workers_ns, workers_ns)) /
                  (double)MAX(own_ns - share->own_ns, 1);
    /* It rises slowly, because fewer looks would not shorten the reading of a program's symbols. */
    if (share->reviewed_ns)
        share->workers_part =
            (share->workers_part + MIN(part, 1.5 * share->workers_part + 0.5)) / 2;
    share->reviewed_ns = now;
    share->own_ns = own_ns;
    share->workers_ns = workers_ns;
}

uint64_t cpu_share_pause_ns(const struct cpu_share *share, uint64_t cost_ns, double part)
{
    return (uint64_t)((double)cost_ns * (1 + share->workers_part) / part);
}

uint64_t cpu_share_smooth(uint64_t average_ns, uint64_t cost_ns)
{
    return (average_ns + MIN(cost_ns, 3 * average_ns + USUAL_COST_US * NS_PER_US)) / 2;
}
