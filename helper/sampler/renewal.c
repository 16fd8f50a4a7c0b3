/* When the collector of a continuous request makes way for a new one. */
#include "sampler/sampler.h"

#include "base/clock.h"

#include <sys/stat.h>

/* A restarted service or container gets a new cgroup of the old name, which the events know nothing
 * of. */
static bool cgroup_has_gone(struct broker *broker)
{
    struct stat facts;
    if (!broker->scope.cgroup.directory)
        return false;
    if (stat(broker->scope.cgroup.directory, &facts) < 0)
        return true;
    if (!broker->renewal.cgroup_inode)
        broker->renewal.cgroup_inode = facts.st_ino;
    return broker->renewal.cgroup_inode != facts.st_ino;
}

bool broker_wants_renewal(struct broker *broker, uint64_t now_ns)
{
    if (!broker->arguments->budget.renewable || now_ns < broker->renewal.check_ns)
        return false;
    broker->renewal.check_ns = now_ns + NS_PER_SECOND;
    const char *reason = broker->budget.outgrown   ? "its collector had outgrown its memory budget"
                         : cgroup_has_gone(broker) ? "the target's cgroup was removed"
                                                   : NULL;
    if (reason)
        queue_note(broker->queue, "The job made way for a new one, as %s.", reason);
    return reason;
}
