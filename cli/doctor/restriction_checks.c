/* The checks of what distributions restrict: SELinux, Yama and real-time priority. */
#include "doctor/checks.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "os/capability.h"
#include "os/restrictions.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#define HOLDING_EFFECT "so deep stacks and language frames are often incomplete"

static void check_selinux(pid_t agent)
{
    if (!restriction_selinux_enforces())
        doctor_report(VERDICT_OK, "SELinux", "not enforcing");
    else if (agent && restriction_selinux_confines(agent))
        doctor_report(VERDICT_FAIL, "SELinux",
                      "the agent runs as " SELINUX_AGENTS_DOMAIN
                      ", so it refuses ordinary users and "
                      "reads no language frames: install pmdaflamegraph-selinux, and restart pmcd");
    else if (file_read_number("/sys/fs/selinux/booleans/deny_ptrace", 0))
        doctor_report(VERDICT_WARN, "SELinux",
                      "deny_ptrace is on, so no process's memory can be read: run setsebool -P "
                      "deny_ptrace off");
    else
        doctor_report(VERDICT_OK, "SELinux", "enforcing, and no agent is confined by it");
}

static void check_yama(void)
{
    long scope = restriction_yama();
    bool is_root = capability_held(CAP_SYS_PTRACE);
    const char *effect =
        scope == YAMA_OFF ? "no restriction"
        : scope == YAMA_DESCENDANTS
            ? is_root ? "root and the agent are not affected"
                      : "record --local pid= shows no language frames and no waiting stacks; go "
                        "through the agent, or give the command after --"
        : scope == YAMA_ADMINISTRATORS
            ? "users cannot profile their own processes; set it to 1, or give them a grant in "
              "flamegraph.conf"
            : "nobody can read a process's memory, so there are no language frames or deep stacks; "
              "set it to 1 in /etc/sysctl.d, and reboot";
    bool is_harmless = scope == YAMA_OFF || (scope == YAMA_DESCENDANTS && is_root);
    doctor_report(is_harmless ? VERDICT_OK : VERDICT_WARN, "Yama",
                  "kernel.yama.ptrace_scope = %ld: %s", scope, effect);
}

static bool may_use_realtime(void)
{
    int status = 1;
    pid_t child = fork();
    if (child == 0)
        _exit(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }) != 0);
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* Only version 1 of cgroups has the budget in a file. Returns its path if it is 0. */
static char *find_empty_budget(pid_t pid)
{
    char path[32], text[16384];
    snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
    file_read_text(AT_FDCWD, path, text, sizeof(text));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line || !(text_equal(controllers, "cpu") || text_equal(controllers, "cpu,cpuacct")))
            continue;
        AUTO(free) char *budget = xasprintf("/sys/fs/cgroup/cpu%s/cpu.rt_runtime_us", line);
        if (file_read_number(budget, -1) == 0 &&
            file_read_number("/proc/sys/kernel/sched_rt_runtime_us", -1) >= 0)
            return take(&budget);
    }
    return NULL;
}

static void check_realtime(pid_t agent)
{
    AUTO(free) char *budget = agent ? find_empty_budget(agent) : NULL;
    if (budget)
        doctor_report(VERDICT_WARN, "real time",
                      "real-time group scheduling gives the agent no time, " HOLDING_EFFECT
                      ": raise %s, or set kernel.sched_rt_runtime_us to -1",
                      budget);
    else if (may_use_realtime())
        doctor_report(VERDICT_OK, "real time", "threads can be held while their frames are read");
    else
        doctor_report(VERDICT_WARN, "real time", "SCHED_FIFO is refused, " HOLDING_EFFECT ": %s",
                      restriction_on_realtime(capability_held_on_host(CAP_SYS_NICE)));
}

void check_restrictions(pid_t agent)
{
    check_selinux(agent);
    check_yama();
    check_realtime(agent);
}
