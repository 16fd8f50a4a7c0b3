#include "os/proc_visibility.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "os/capability.h"

#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>

gid_t proc_visibility_ensure(void)
{
    bool hidden = false;
    gid_t group = 0;
    AUTO(fclose)
    FILE *mounts = capability_held(CAP_SETGID) ? fopen("/proc/self/mounts", "re") : NULL;
    for (const struct mntent *entry; mounts && (entry = getmntent(mounts));) {
        if (!text_equal(entry->mnt_dir, "/proc"))
            continue;
        const char *how = hasmntopt(entry, "hidepid"), *gid = hasmntopt(entry, "gid");
        hidden = how;
        /* With "ptraceable", the kernel ignores the group. */
        group =
            how && gid && !strstr(how, "ptraceable") ? strtoul(gid + strlen("gid="), NULL, 10) : 0;
    }
    if (hidden && !group && unshare(CLONE_NEWNS) == 0 &&
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0)
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
    return group;
}
