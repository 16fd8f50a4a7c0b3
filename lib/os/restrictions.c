#include "os/restrictions.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>

#define SELINUX_CAUSE                                                                              \
    "SELinux confines the agent as " SELINUX_AGENTS_DOMAIN "; install pmdaflamegraph-selinux"

static bool file_has(const char *path, const char *part)
{
    char text[256];
    return file_read_text(AT_FDCWD, path, text, sizeof(text)) && strstr(text, part);
}

long restriction_yama(void)
{
    return file_read_number("/proc/sys/kernel/yama/ptrace_scope", YAMA_OFF);
}

bool restriction_locks_tracefs(void)
{
    return file_has("/sys/kernel/security/lockdown", "[confidentiality]");
}

bool restriction_selinux_enforces(void)
{
    return file_read_number("/sys/fs/selinux/enforce", 0) == 1;
}

bool restriction_selinux_confines(pid_t pid)
{
    char path[48];
    snprintf(path, sizeof(path), pid ? "/proc/%d/attr/current" : "/proc/self/attr/current", pid);
    return restriction_selinux_enforces() && file_has(path, ":" SELINUX_AGENTS_DOMAIN ":");
}

/* With the capability, the kernel refuses only for a security module or a group without budget. */
const char *restriction_on_realtime(bool has_capability)
{
    if (restriction_selinux_confines(0))
        return SELINUX_CAUSE;
    return has_capability ? "real-time group scheduling gives its cgroup no time; raise that "
                            "cgroup's cpu.rt_runtime_us, or set kernel.sched_rt_runtime_us to -1"
                          : "that takes root or CAP_SYS_NICE";
}

const char *restriction_on_memory(bool has_capability)
{
    long yama = restriction_yama();
    if (restriction_selinux_confines(0))
        return SELINUX_CAUSE;
    if (yama >= YAMA_NOBODY)
        return "Yama forbids that to everybody until the next boot (kernel.yama.ptrace_scope = 3)";
    if (has_capability)
        return "a security module, such as a container's AppArmor profile, forbids that";
    if (yama == YAMA_DESCENDANTS)
        return "Yama keeps a user from other processes (kernel.yama.ptrace_scope = 1); record "
               "through the agent, give the command after --, or run as root";
    return yama ? "Yama allows that only to root (kernel.yama.ptrace_scope = 2)"
                : "that takes their owner, root or CAP_SYS_PTRACE";
}
