#include "doctor/checks.h"

#include "base/file.h"
#include "base/text.h"
#include "os/restrictions.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#define TRACEFS "/sys/kernel/tracing"

enum {
    USUAL_HZ = 999,
    FEW_DESCRIPTORS = 4096,
    DEFAULT_MLOCK_KB = 516,
};

/* Opens an event on ourselves, disabled. Returns 0 or an errno. */
static int try_counter(uint32_t type, uint64_t config, bool with_kernel)
{
    struct perf_event_attr event = { .type = type,
                                     .size = sizeof(event),
                                     .config = config,
                                     .disabled = true,
                                     .exclude_kernel = !with_kernel };
    AUTO(close) int fd = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? errno : 0;
}

static int try_event(bool with_kernel)
{
    return try_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, with_kernel);
}

static void check_privilege(void)
{
    if (geteuid() == 0)
        doctor_report(VERDICT_OK, "privilege", "root");
    else
        doctor_report(VERDICT_WARN, "privilege", "uid %u can profile only its own processes",
                      geteuid());
}

/* The setting refuses with EACCES; a seccomp filter chooses its own errno. */
static void check_sampling(enum verdict if_refused)
{
    long paranoid = file_read_number("/proc/sys/kernel/perf_event_paranoid", 2);
    bool filtered = prctl(PR_GET_SECCOMP) > 0;
    int refusal = try_event(false);
    if (refusal == EACCES && paranoid > 2)
        doctor_report(if_refused, "perf events",
                      "refused with kernel.perf_event_paranoid = %ld, %s default, which takes "
                      "CAP_SYS_ADMIN: go through the agent, run as root, or set it to 2",
                      paranoid, paranoid == 3 ? "Debian's" : "Ubuntu's");
    else if (refusal == EACCES)
        doctor_report(if_refused, "perf events",
                      "refused by %s, as kernel.perf_event_paranoid = %ld would allow them",
                      restriction_selinux_enforces() ? "SELinux (see ausearch -m avc)"
                                                     : "a security module",
                      paranoid);
    else if (refusal)
        doctor_report(if_refused, "perf events", "perf_event_open fails: %s", strerror(refusal));
    else if (try_event(true))
        doctor_report(VERDICT_WARN, "perf events",
                      "user mode only with kernel.perf_event_paranoid = %ld: set it to 1 to see "
                      "the kernel too",
                      paranoid);
    else
        doctor_report(VERDICT_OK, "perf events",
                      "user and kernel mode (kernel.perf_event_paranoid = %ld)", paranoid);

    if (filtered && refusal && refusal != EACCES)
        doctor_report(if_refused, "seccomp",
                      "a filter seems to forbid perf_event_open: allow it in the container's "
                      "profile or the unit's SystemCallFilter");
    else
        doctor_report(VERDICT_OK, "seccomp",
                      filtered ? "a filter is in force, and is not in the way" : "no filter");
}

static void check_kinds(void)
{
    if (try_event(false))
        return;
    char totals[80];
    if (!file_read_text(AT_FDCWD, "/proc/self/schedstat", totals, sizeof(totals)) ||
        text_equal(totals, "0 0 0"))
        doctor_report(
            VERDICT_WARN, "waits",
            "dump, kind=offcpu, wall, lock and offwake need a kernel with CONFIG_SCHED_INFO");
    else if (try_event(true))
        doctor_report(VERDICT_WARN, "waits",
                      "kind=offcpu and kind=wall are estimates, and kind=csw is refused: run as "
                      "root, or set kernel.perf_event_paranoid to 1");
    else
        doctor_report(VERDICT_OK, "waits", "kind=offcpu, wall, lock and csw can see every switch");
    if (access("/proc/self/syscall", F_OK) < 0)
        doctor_report(VERDICT_WARN, "dump",
                      "blocked threads cannot be read without CONFIG_HAVE_ARCH_TRACEHOOK");
    else
        doctor_report(VERDICT_OK, "dump", "blocked threads can be read through /proc");
    /* Most virtual machines have none, and only one kind needs it. */
    doctor_report(VERDICT_OK, "counters",
                  try_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false)
                      ? "no PMU: kind=event has software events only, not cycles or cache-misses"
                      : "kind=event has the PMU's events, such as cycles and cache-misses");
}

/* Mounts nothing: where tracefs is not mounted, it goes by what the collector needs to do that. */
static const char *tracing_obstacle(void)
{
    if (restriction_locks_tracefs())
        return "the kernel is locked down for confidentiality, which forbids tracepoints and "
               "probes: boot with lockdown=integrity";
    struct statfs system;
    if (statfs(TRACEFS, &system) < 0)
        return "kind=vfs, vfs-latency, latency and tracepoints need " TRACEFS
               ", of a kernel with CONFIG_TRACING";
    bool is_mounted = system.f_type == TRACEFS_MAGIC;
    if (is_mounted ? access(TRACEFS "/events", R_OK | X_OK) < 0
                   : geteuid() != 0 || prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN) <= 0)
        return "kind=vfs, vfs-latency, latency and tracepoints are refused: run as root with "
               "CAP_SYS_ADMIN, or mount a tracefs that this user can read at " TRACEFS;
    if (access("/sys/bus/event_source/devices/uprobe", F_OK) < 0)
        return "kind=latency needs a kernel with CONFIG_UPROBE_EVENTS";
    if (is_mounted && access(TRACEFS "/uprobe_events", W_OK) < 0)
        return "kind=latency is refused: run as root, with " TRACEFS " writable";
    return NULL;
}

static void check_tracing(void)
{
    const char *obstacle = tracing_obstacle();
    doctor_report(obstacle ? VERDICT_WARN : VERDICT_OK, "tracefs", "%s",
                  obstacle ?: "tracepoints and probes of functions can be used");
}

static void check_kernel_names(void)
{
    AUTO(fclose) FILE *symbols = fopen("/proc/kallsyms", "re");
    unsigned long long address = 0;
    for (char type = 0; symbols && type != 'T' && type != 't';)
        if (fscanf(symbols, "%llx %c%*[^\n]", &address, &type) != 2)
            break;
    if (address)
        doctor_report(VERDICT_OK, "kernel names", "from /proc/kallsyms");
    else
        doctor_report(VERDICT_WARN, "kernel names",
                      "/proc/kallsyms hides its addresses: run as root, with "
                      "kernel.kptr_restrict at 0 or 1");
}

static void check_limits(void)
{
    struct rlimit files = { 0 };
    getrlimit(RLIMIT_NOFILE, &files);
    bool few = files.rlim_max < FEW_DESCRIPTORS;
    doctor_report(few ? VERDICT_WARN : VERDICT_OK, "open files", "up to %llu%s",
                  (unsigned long long)files.rlim_max,
                  few ? ": raise ulimit -Hn for targets with many threads" : "");

    long ring_kb = file_read_number("/proc/sys/kernel/perf_event_mlock_kb", DEFAULT_MLOCK_KB);
    bool small = ring_kb < DEFAULT_MLOCK_KB;
    doctor_report(small ? VERDICT_WARN : VERDICT_OK, "locked memory",
                  "kernel.perf_event_mlock_kb = %ld%s", ring_kb,
                  small ? ": raise it to 516 or more, or samples may be lost" : "");

    long rate = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", USUAL_HZ);
    bool slow = rate < USUAL_HZ;
    doctor_report(slow ? VERDICT_WARN : VERDICT_OK, "sample rate",
                  "kernel.perf_event_max_sample_rate = %ld%s", rate,
                  slow ? ": raise it, or faster jobs are throttled" : "");
}

void check_kernel(bool no_other_way)
{
    check_privilege();
    check_sampling(no_other_way ? VERDICT_FAIL : VERDICT_WARN);
    check_kinds();
    check_tracing();
    check_tracepoints();
    check_kernel_names();
    check_limits();
}
