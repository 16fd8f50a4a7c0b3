#include "local/command_cgroup.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <mntent.h>
#include <signal.h>
#include <sys/stat.h>

#define NAME_PREFIX "pmflamegraph-"

enum {
    MAX_PASSES = 100 /* over processes that keep forking */
};

static bool move_to(const char *directory, pid_t pid)
{
    AUTO(free) char *path = xasprintf("%s/cgroup.procs", directory);
    AUTO(close) int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && dprintf(fd, "%d", pid) > 0;
}

/* Where version 2 is mounted, if it has the perf_event controller and this process is in its top.
 */
static char *find_top(void)
{
    char own[16384], *top = NULL;
    if (!file_read_text(AT_FDCWD, "/proc/self/cgroup", own, sizeof(own)) ||
        !text_ends_with(own, "0::/") || strstr(own, "perf_event"))
        return NULL;
    AUTO(fclose) FILE *mounts = fopen("/proc/self/mounts", "re");
    for (const struct mntent *entry; mounts && (entry = getmntent(mounts));)
        if (text_equal(entry->mnt_type, "cgroup2"))
            string_replace(&top, entry->mnt_dir);
    return top;
}

/* The file lists the controllers that a new cgroup would get. */
static bool children_are_unlimited(const char *directory)
{
    AUTO(free) char *path = xasprintf("%s/cgroup.subtree_control", directory);
    char controllers[2];
    return file_read_text(AT_FDCWD, path, controllers, sizeof(controllers)) && !*controllers;
}

/* Those of recorders that were killed. The kernel refuses to remove one that is in use. */
static void remove_abandoned(const char *directory)
{
    AUTO(free) char *pattern = xasprintf("%s/" NAME_PREFIX "*", directory);
    glob_t found = { 0 };
    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (kill(atoi(strrchr(found.gl_pathv[i], '-') + 1), 0) < 0 && errno == ESRCH)
            rmdir(found.gl_pathv[i]);
    globfree(&found);
}

char *command_cgroup_enter(pid_t pid)
{
    AUTO(free) char *top = find_top();
    if (!top || !children_are_unlimited(top))
        return NULL;
    remove_abandoned(top);
    AUTO(free) char *directory = xasprintf("%s/" NAME_PREFIX "%d", top, getpid());
    if (mkdir(directory, 0755) < 0)
        return NULL;
    /* The sampler, which has no privilege, must be able to open it. */
    if (chmod(directory, 0755) == 0 && move_to(directory, pid))
        return take(&directory);
    rmdir(directory);
    return NULL;
}

void command_cgroup_leave(char *directory)
{
    AUTO(free)
    char *top = xasprintf("%s/..", directory), *list = xasprintf("%s/cgroup.procs", directory);
    for (int pass = 0; pass < MAX_PASSES && rmdir(directory) < 0 && errno == EBUSY; pass++) {
        AUTO(fclose) FILE *members = fopen(list, "re");
        for (pid_t pid; members && fscanf(members, "%d", &pid) == 1;)
            if (pid > 0)
                move_to(top, pid);
    }
    free(directory);
}
