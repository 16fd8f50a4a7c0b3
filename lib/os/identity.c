#include "os/identity.h"

#include "os/capability.h"

#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool identity_can_change(void)
{
    return capability_held(CAP_SETUID) && capability_held(CAP_SETGID) &&
           !capability_namespace_has_one_user();
}

/* Raw system calls, because glibc's wrappers change every thread. */
static bool set_effective_ids(struct identity who)
{
    return syscall(SYS_setresgid, -1, who.gid, -1) == 0 &&
           syscall(SYS_setresuid, -1, who.uid, -1) == 0;
}

int identity_open_as(struct identity who, int (*open_it)(const void *context), const void *context)
{
    struct identity self = { geteuid(), getegid() };
    struct capabilities held = capabilities_get(), lowered = held;
    if (who.uid != 0)
        lowered.effective = 0;

    /* Coming back from uid 0 would cost another user its capabilities, which serve as well. */
    bool same = (who.uid == self.uid && who.gid == self.gid) || (who.uid == 0 && self.uid != 0);
    int fd = -1, failure = EPERM;
    if ((same || (syscall(SYS_setgroups, 0, NULL) == 0 && set_effective_ids(who))) &&
        capabilities_set(lowered)) {
        fd = open_it(context);
        failure = errno;
    }
    /* Carrying on under the wrong ids would be worse than stopping. */
    if (!capabilities_set(held) || !set_effective_ids(self) || !capabilities_set(held))
        abort();
    errno = failure;
    return fd;
}

bool identity_assume(struct identity who, const gid_t *groups, size_t group_count)
{
    return prctl(PR_SET_KEEPCAPS, 1) == 0 && setgroups(group_count, groups) == 0 &&
           setresgid(who.gid, who.gid, who.gid) == 0 && setresuid(who.uid, who.uid, who.uid) == 0;
}
