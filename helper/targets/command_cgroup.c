#include "targets/command_cgroup.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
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

/* The file is version 2's, and lists the controllers that a new cgroup would get. */
static bool children_are_unlimited(const char *directory)
{
    AUTO(free) char *path = xasprintf("%s/cgroup.subtree_control", directory);
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    char first = '\n';
    return fd >= 0 && read(fd, &first, 1) >= 0 && first == '\n';
}

/* Those of collectors that were killed. The kernel refuses to remove one that is in use. */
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

void command_cgroup_enter(pid_t pid, struct cgroup *own)
{
    AUTO(cgroup_release) struct cgroup around = { 0 };
    AUTO(error_free) struct error *err = cgroup_around(&(pid_list){ &pid, 1, 1 }, &around);
    if (err || !around.is_top || !children_are_unlimited(around.directory))
        return;
    remove_abandoned(around.directory);
    AUTO(free) char *directory = xasprintf("%s/" NAME_PREFIX "%d", around.directory, getpid());
    if (mkdir(directory, 0755) < 0)
        return;
    if (move_to(directory, pid))
        own->directory = take(&directory);
    else
        rmdir(directory);
}

void command_cgroup_leave(struct cgroup *own)
{
    if (!own->directory)
        return;
    AUTO(free) char *top = xasprintf("%s/..", own->directory);
    for (int pass = 0; pass < MAX_PASSES && rmdir(own->directory) < 0 && errno == EBUSY; pass++) {
        pid_list pids = { 0 };
        cgroup_processes(own, &pids);
        ARRAY_EACH (pid, &pids)
            move_to(top, *pid);
        free(pids.items);
    }
    cgroup_release(own);
}
