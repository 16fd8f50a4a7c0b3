/* When the collector of a continuous request makes way for a new one. */
#include "sampler/sampler.h"

#include "base/clock.h"

#include <sys/stat.h>

/* A restarted service or container gets a new cgroup of the old name, which the events know nothing
 * of. */
static bool cgroup_has_gone(struct sampler *sampler)
{
    struct stat facts;
    if (!sampler->scope.cgroup.directory)
        return false;
    if (stat(sampler->scope.cgroup.directory, &facts) < 0)
        return true;
    if (!sampler->renewal.cgroup_inode)
        sampler->renewal.cgroup_inode = facts.st_ino;
    return sampler->renewal.cgroup_inode != facts.st_ino;
}

bool sampler_wants_renewal(struct sampler *sampler, uint64_t now_ns)
{
    if (!sampler->arguments->budget.renewable || now_ns < sampler->renewal.check_ns)
        return false;
    sampler->renewal.check_ns = now_ns + NS_PER_SECOND;
    const char *reason = sampler->budget.outgrown ? "its collector had outgrown its memory budget"
                         : sampler->hotplug.has_new_cpus ? "CPUs were added to the machine"
                         : cgroup_has_gone(sampler)      ? "the target's cgroup was removed"
                                                         : NULL;
    if (reason)
        queue_note(sampler->queue, "The job made way for a new one, as %s.", reason);
    return reason;
}
