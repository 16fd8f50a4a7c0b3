#include "os/syscall_filter.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

/* clang-format off */
static const int plain_calls[] = {
    SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(write), SCMP_SYS(writev), SCMP_SYS(lseek),
    SCMP_SYS(fstat), SCMP_SYS(close), SCMP_SYS(dup), SCMP_SYS(poll), SCMP_SYS(ppoll),
    SCMP_SYS(sendto), SCMP_SYS(recvfrom), SCMP_SYS(recvmsg), SCMP_SYS(brk), SCMP_SYS(munmap),
    SCMP_SYS(mremap), SCMP_SYS(madvise), SCMP_SYS(futex), SCMP_SYS(clock_gettime),
    SCMP_SYS(getrandom), SCMP_SYS(getpid), SCMP_SYS(gettid), SCMP_SYS(sched_yield),
    SCMP_SYS(sysinfo), SCMP_SYS(rseq), SCMP_SYS(exit), SCMP_SYS(exit_group), SCMP_SYS(sigaltstack),
    SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigreturn), SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(set_robust_list), SCMP_SYS(restart_syscall), SCMP_SYS(clock_nanosleep),
    SCMP_SYS(sched_getaffinity),
};

/* For all that can look at files. */
static const int reading_calls[] = {
    SCMP_SYS(stat), SCMP_SYS(lstat), SCMP_SYS(newfstatat), SCMP_SYS(statx), SCMP_SYS(statfs),
    SCMP_SYS(fstatfs), SCMP_SYS(access), SCMP_SYS(faccessat), SCMP_SYS(faccessat2),
    SCMP_SYS(getdents64), SCMP_SYS(readlink), SCMP_SYS(readlinkat), SCMP_SYS(getcwd),
    SCMP_SYS(sendmsg), SCMP_SYS(pwrite64), SCMP_SYS(ftruncate), SCMP_SYS(fcntl), SCMP_SYS(pipe2),
    SCMP_SYS(eventfd2), SCMP_SYS(signalfd4), SCMP_SYS(mmap), SCMP_SYS(mprotect), SCMP_SYS(uname),
    SCMP_SYS(getuid), SCMP_SYS(geteuid), SCMP_SYS(getgid), SCMP_SYS(getegid), SCMP_SYS(getppid),
    SCMP_SYS(gettimeofday), SCMP_SYS(time), SCMP_SYS(nanosleep),
};

static const int writing_calls[] = {
    SCMP_SYS(open), SCMP_SYS(openat), SCMP_SYS(mkdir), SCMP_SYS(mkdirat), SCMP_SYS(unlink),
    SCMP_SYS(unlinkat), SCMP_SYS(rename), SCMP_SYS(renameat), SCMP_SYS(renameat2),
    SCMP_SYS(linkat), SCMP_SYS(fchmod), SCMP_SYS(fsync), SCMP_SYS(flock), SCMP_SYS(select),
    SCMP_SYS(pselect6),
};

/* What libcurl, TLS libraries and the name service need besides. */
static const int network_calls[] = {
    SCMP_SYS(socket), SCMP_SYS(socketpair), SCMP_SYS(connect), SCMP_SYS(bind), SCMP_SYS(shutdown),
    SCMP_SYS(getsockname), SCMP_SYS(getpeername), SCMP_SYS(getsockopt), SCMP_SYS(setsockopt),
    SCMP_SYS(sendmmsg), SCMP_SYS(readv), SCMP_SYS(epoll_create1), SCMP_SYS(epoll_ctl),
    SCMP_SYS(epoll_wait), SCMP_SYS(epoll_pwait), SCMP_SYS(pipe), SCMP_SYS(fchdir), SCMP_SYS(rmdir),
    SCMP_SYS(link), SCMP_SYS(fdatasync), SCMP_SYS(utimensat), SCMP_SYS(dup2), SCMP_SYS(dup3),
    SCMP_SYS(umask), SCMP_SYS(alarm), SCMP_SYS(setitimer),
};

static const int parent_calls[] = {
    SCMP_SYS(wait4), SCMP_SYS(waitid), SCMP_SYS(getrusage), SCMP_SYS(clock_getres),
    SCMP_SYS(memfd_create),
};

static const int store_calls[] = {
    SCMP_SYS(chmod), SCMP_SYS(fchmodat), SCMP_SYS(fchown), SCMP_SYS(fsetxattr), SCMP_SYS(sendfile),
    SCMP_SYS(close_range),
};

static const int sampler_calls[] = { SCMP_SYS(getpriority), SCMP_SYS(sched_setaffinity) };

/* Not the one that attaches a BPF program. */
static const unsigned event_ioctls[] = {
    PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE, PERF_EVENT_IOC_REFRESH, PERF_EVENT_IOC_ID,
    PERF_EVENT_IOC_SET_OUTPUT,
};
/* clang-format on */

#define ALLOW_ALL(filter, calls) allow_all(filter, calls, COUNT_OF(calls))

static bool allow_if(scmp_filter_ctx filter, int call, unsigned argument, uint64_t mask,
                     uint64_t value)
{
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
                            SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value)) == 0;
}

static bool allow_all(scmp_filter_ctx filter, const int *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0) != 0)
            return false;
    return true;
}

/* The flags of clone3() are out of a filter's sight; without it, glibc uses clone(). */
static bool allow_own_threads(scmp_filter_ctx filter)
{
    return allow_if(filter, SCMP_SYS(tgkill), 0, UINT32_MAX, getpid()) &&
           allow_if(filter, SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD);
}

static bool allow_own_descriptors(scmp_filter_ctx filter)
{
    return allow_if(filter, SCMP_SYS(mmap), 2, PROT_EXEC, 0) &&
           allow_if(filter, SCMP_SYS(mprotect), 2, PROT_EXEC, 0) &&
           allow_if(filter, SCMP_SYS(newfstatat), 3, AT_EMPTY_PATH, AT_EMPTY_PATH) &&
           allow_if(filter, SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFL) &&
           allow_if(filter, SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFD) &&
           allow_if(filter, SCMP_SYS(fcntl), 1, UINT32_MAX, F_DUPFD_CLOEXEC);
}

static bool allow_network(scmp_filter_ctx filter)
{
    return ALLOW_ALL(filter, reading_calls) && ALLOW_ALL(filter, writing_calls) &&
           ALLOW_ALL(filter, network_calls) &&
           allow_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, FIONREAD) &&
           allow_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, FIONBIO);
}

static bool allow_files(scmp_filter_ctx filter)
{
    return ALLOW_ALL(filter, reading_calls) && ALLOW_ALL(filter, writing_calls) &&
           ALLOW_ALL(filter, parent_calls) && ALLOW_ALL(filter, store_calls) &&
           allow_if(filter, SCMP_SYS(unshare), 0, UINT32_MAX, CLONE_FILES);
}

static bool allow_events(scmp_filter_ctx filter)
{
    for (size_t i = 0; i < COUNT_OF(event_ioctls); i++)
        if (!allow_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, event_ioctls[i]))
            return false;
    /* Signal 0 only asks whether a process is there. */
    return ALLOW_ALL(filter, reading_calls) && ALLOW_ALL(filter, parent_calls) &&
           ALLOW_ALL(filter, sampler_calls) &&
           allow_if(filter, SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY) &&
           allow_if(filter, SCMP_SYS(kill), 1, UINT32_MAX, 0) &&
           allow_if(filter, SCMP_SYS(tgkill), 2, UINT32_MAX, 0) &&
           allow_if(filter, SCMP_SYS(prlimit64), 0, UINT32_MAX, 0);
}

struct error *syscall_filter_load(enum reach reach)
{
    static bool (*const allow[])(scmp_filter_ctx filter) = {
        [REACH_NOTHING] = allow_own_descriptors,
        [REACH_NETWORK] = allow_network,
        [REACH_FILES] = allow_files,
        [REACH_EVENTS] = allow_events,
    };
    if (reach == REACH_ALL)
        return NULL;
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    bool loaded = filter && ALLOW_ALL(filter, plain_calls) && allow_own_threads(filter) &&
                  allow[reach](filter) && seccomp_load(filter) == 0;
    if (filter)
        seccomp_release(filter);
    return loaded ? NULL
                  : error_new(ERROR_UNSUPPORTED,
                              "cannot confine the process: the kernel needs CONFIG_SECCOMP_FILTER");
}
