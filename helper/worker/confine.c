#include "worker/confine.h"

#include "base/file.h"
#include "base/memory.h"
#include "process/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static const int plain_calls[] = {
    SCMP_SYS(read),
    SCMP_SYS(pread64),
    SCMP_SYS(write),
    SCMP_SYS(writev),
    SCMP_SYS(lseek),
    SCMP_SYS(fstat),
    SCMP_SYS(close),
    SCMP_SYS(dup),
    SCMP_SYS(poll),
    SCMP_SYS(ppoll),
    SCMP_SYS(sendto),
    SCMP_SYS(recvfrom),
    SCMP_SYS(recvmsg),
    SCMP_SYS(brk),
    SCMP_SYS(munmap),
    SCMP_SYS(mremap),
    SCMP_SYS(madvise),
    SCMP_SYS(futex),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(getrandom),
    SCMP_SYS(getpid),
    SCMP_SYS(gettid),
    SCMP_SYS(sched_yield),
    SCMP_SYS(sysinfo),
    SCMP_SYS(rseq),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
    SCMP_SYS(sigaltstack),
    SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(set_robust_list),
    SCMP_SYS(restart_syscall),
    SCMP_SYS(clock_nanosleep),
    SCMP_SYS(sched_getaffinity),
};

static bool allow_if(scmp_filter_ctx filter, int call, unsigned argument, uint64_t mask,
                     uint64_t value)
{
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
                            SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value)) == 0;
}

/* Anything else fails with EPERM rather than killing, as libraries try things that they can do
 * without. */
static struct error *filter_system_calls(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool built = filter;
    for (size_t i = 0; built && i < COUNT_OF(plain_calls); i++)
        built = seccomp_rule_add(filter, SCMP_ACT_ALLOW, plain_calls[i], 0) == 0;
    built = built && allow_if(filter, SCMP_SYS(mmap), 2, PROT_EXEC, 0) &&
            allow_if(filter, SCMP_SYS(mprotect), 2, PROT_EXEC, 0) &&
            allow_if(filter, SCMP_SYS(newfstatat), 3, AT_EMPTY_PATH, AT_EMPTY_PATH) &&
            allow_if(filter, SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFL) &&
            allow_if(filter, SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFD) &&
            allow_if(filter, SCMP_SYS(fcntl), 1, UINT32_MAX, F_DUPFD_CLOEXEC) &&
            allow_if(filter, SCMP_SYS(tgkill), 0, UINT32_MAX, getpid()) &&
            allow_if(filter, SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD) &&
            /* Its flags are out of a filter's sight; this makes glibc use clone(). */
            seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0) == 0 &&
            seccomp_load(filter) == 0;
    if (filter)
        seccomp_release(filter);
    return built ? NULL
                 : error_new(ERROR_UNSUPPORTED, "cannot confine the collector: the kernel needs "
                                                "CONFIG_SECCOMP_FILTER");
}

static void close_others(const int kept[2])
{
    AUTO(closedir) DIR *open_ones = opendir("/proc/self/fd");
    for (struct dirent *entry; open_ones && (entry = readdir(open_ones));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != kept[0] && fd != kept[1] && fd != dirfd(open_ones))
            close(fd);
    }
    AUTO(close) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing > STDIN_FILENO)
        dup2(nothing, STDIN_FILENO);
}

struct error *confine(const char *user, const int kept[2], pid_t parent)
{
    struct identity who = { geteuid(), getegid() };
    if (who.uid == 0)
        TRY(identity_of_user(user, &who));
    close_others(kept);
    /* If memory runs out, the kernel should take this rather than what it profiles. */
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    file_write_all(score, "1000", 4);
    close(score);
    TRY(identity_drop_to(who));
    /* It holds targets' memory, which other processes of its user must not get at. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) < 0 ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || chdir("/") < 0)
        return error_errno("cannot confine the collector");
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    return filter_system_calls();
}
