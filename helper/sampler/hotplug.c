/* CPUs that come and go while a job runs. */
#include "sampler/sampler.h"

#include "base/clock.h"
#include "base/text.h"

struct error *sampler_follow_cpus(struct sampler *sampler, uint64_t now_ns)
{
    if (now_ns < sampler->hotplug.check_ns)
        return NULL;
    sampler->hotplug.check_ns = now_ns + NS_PER_SECOND / 2;
    AUTO(free) char *before = sampler->hotplug.online;
    const char *online = sampler->hotplug.online = cpus_online_text();
    if (!before || text_equal(before, online))
        return NULL;
    sampler->hotplug.has_new_cpus = cpus_text_has_others(online, &sampler->cpus);
    if (sampler->hotplug.has_new_cpus && !sampler->arguments->budget.renewable)
        queue_note(sampler->queue, "CPUs were added to the machine during the job, and what ran on "
                                   "them has no samples; a new job will cover them.");
    /* A CPU's own events end when it goes offline. Those of threads wait for it. */
    return sampler->scope.per_cpu && !sampler->detached ? sampler_reattach(sampler) : NULL;
}
