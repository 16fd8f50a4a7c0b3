#include "os/privilege.h"

#include "base/file.h"
#include "base/memory.h"
#include "os/capability.h"
#include "os/identity.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    /* The kernel counts all threads of the user, who may run other programs too. */
    MAX_THREADS = 32768
};

void privilege_yield_to_oom_killer(void)
{
    AUTO(close) int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0)
        file_write_all(score, "1000", 4);
}

static bool is_kept(const struct confinement *confinement, int fd)
{
    for (size_t i = 0; i < confinement->kept_count; i++)
        if (confinement->kept[i] == fd)
            return true;
    return false;
}

static struct error *close_others(const struct confinement *confinement)
{
    AUTO(closedir) DIR *open_ones = opendir("/proc/self/fd");
    AUTO(close) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (!open_ones || nothing < 0)
        return error_errno("cannot open %s", open_ones ? "/dev/null" : "/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(open_ones));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd == nothing || fd == dirfd(open_ones) || is_kept(confinement, fd))
            continue;
        if (fd > STDERR_FILENO)
            close(fd);
        else
            dup2(nothing, fd);
    }
    return NULL;
}

static bool lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 &&
           setrlimit(resource,
                     &(struct rlimit){ MIN(limit.rlim_cur, most), MIN(limit.rlim_max, most) }) == 0;
}

static bool lower_limits(enum reach reach)
{
    /* Downloads can be larger than anything that we make. */
    return lower_limit(RLIMIT_CORE, 0) && lower_limit(RLIMIT_NPROC, MAX_THREADS) &&
           lower_limit(RLIMIT_DATA, (rlim_t)CONFINED_HEAP_MB << 20) &&
           (reach != REACH_NOTHING || lower_limit(RLIMIT_FSIZE, (rlim_t)CONFINED_FILE_MB << 20));
}

/* The filter must let fstat() through, and the call behind that also takes a path. This directory
 * holds nothing but the numbers of the process's own descriptors. */
static bool leave_file_system(void)
{
    return !capability_held(CAP_SYS_CHROOT) || chroot("/proc/self/fdinfo") == 0;
}

/* In this order, since until then a capability is what keeps others from tracing it. */
static struct error *drop_capabilities(bool stays_traceable)
{
    capabilities_bound(0);
    if (prctl(PR_SET_DUMPABLE, stays_traceable) < 0 ||
        !capabilities_set((struct capabilities){ 0 }) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno("cannot drop capabilities");
    return NULL;
}

struct error *privilege_drop(enum reach reach, bool stays_traceable)
{
    TRY(drop_capabilities(stays_traceable));
    return syscall_filter_load(reach);
}

struct error *privilege_give_up(struct confinement confinement)
{
    TRY(close_others(&confinement));
    privilege_yield_to_oom_killer();
    bool alone = capability_namespace_has_one_user();
    if (!lower_limits(confinement.reach) ||
        (confinement.reach == REACH_NOTHING && !leave_file_system()) || chdir("/") < 0)
        return error_errno("cannot confine the process");
    TRY(drop_capabilities(false));
    if (!alone && setuid(0) == 0)
        return error_new(ERROR_DENIED,
                         "a process that reads untrusted data can still become root: "
                         "allow CAP_SETUID and CAP_SETGID, and configure another user");
    if (confinement.parent && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return error_errno("cannot confine the process");
    if (confinement.parent && getppid() != confinement.parent)
        _exit(EXIT_FAILURE);
    return syscall_filter_load(confinement.reach);
}
