#include "os/procfs.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "os/restrictions.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

enum {
    PF_EXITING = 0x4,
    PF_FORKNOEXEC = 0x40,
    PF_KTHREAD = 0x00200000,
};

uint64_t procfs_ticks_now(void)
{
    return clock_ns(CLOCK_BOOTTIME) / (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

struct error *procfs_open(pid_t pid, int *dir)
{
    return procfs_open_thread(pid, 0, dir);
}

struct error *procfs_open_thread(pid_t pid, pid_t tid, int *dir)
{
    char path[48];
    snprintf(path, sizeof(path), tid ? "/proc/%d/task/%d" : "/proc/%d", pid, tid);
    *dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    errno = *dir < 0 && errno == ENOENT ? ESRCH : errno;
    if (*dir < 0 && errno == ESRCH)
        return error_new(ERROR_NOT_FOUND, "no such process: %d; look its pid up with ps or pgrep",
                         pid);
    return *dir < 0 ? error_errno("cannot open %s", path) : NULL;
}

static bool parse_stat(char *text, struct process_facts *facts)
{
    /* The name may hold anything, parentheses included. */
    char *name = strchr(text, '('), *name_end = strrchr(text, ')'), state;
    unsigned flags;
    if (!name || !name_end || name_end < name ||
        sscanf(name_end + 1,
               " %c %d %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %u %*s %" SCNu64
               " %*s %*s %*s %*s %*s %" SCNu64,
               &state, &facts->parent, &flags, &facts->threads, &facts->start_ticks,
               &facts->stack_start) != 6)
        return false;
    *name_end = '\0';
    snprintf(facts->comm, sizeof(facts->comm), "%s", name + 1);
    facts->pid = (pid_t)strtol(text, NULL, 10);
    facts->kernel_thread = flags & PF_KTHREAD;
    facts->exiting = flags & PF_EXITING;
    facts->before_exec = flags & PF_FORKNOEXEC;
    facts->ended = (state == 'Z' || state == 'X') && facts->threads <= 1;
    return true;
}

bool procfs_stat(pid_t pid, struct process_facts *facts)
{
    char path[32], stat[1024];
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    *facts = (struct process_facts){ 0 };
    return file_read_text(AT_FDCWD, path, stat, sizeof(stat)) && parse_stat(stat, facts);
}

static void parse_status(char *text, struct process_facts *facts)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        if (sscanf(line, "Tgid: %d", &facts->tgid) == 1)
            facts->inner_pid = facts->tgid;
        else if (text_starts_with(line, "PPid:"))
            sscanf(line, "PPid: %d", &facts->parent);
        else if (text_starts_with(line, "Uid:"))
            sscanf(line, "Uid: %u %u", &facts->real_uid, &facts->user.uid);
        else if (text_starts_with(line, "Gid:"))
            sscanf(line, "Gid: %*u %u", &facts->user.gid);
        else if (text_starts_with(line, "NSpid:\t"))
            facts->inner_pid = strtol(strrchr(line, '\t'), NULL, 10);
    }
}

struct error *procfs_facts(int dir, struct process_facts *facts)
{
    char stat[1024];
    *facts = (struct process_facts){ 0 };
    if (!file_read_text(dir, "stat", stat, sizeof(stat)))
        return error_errno("cannot read the state of the process");
    if (!parse_stat(stat, facts))
        return error_new(ERROR_MALFORMED, "cannot make sense of the process's stat file");
    return procfs_status(dir, facts);
}

struct error *procfs_status(int dir, struct process_facts *facts)
{
    AUTO(buffer_release) struct buffer status = { 0 };
    /* Its list of groups can make this one long. */
    TRY(file_read(dir, "status", 1024 * 1024, &status));
    parse_status(buffer_text(&status), facts);
    return NULL;
}

/* The kernel makes the same checks for both files, except for Yama's. */
static int open_memory(const void *dir)
{
    const char *name = restriction_yama() == YAMA_DESCENDANTS ? "auxv" : "mem";
    return openat(*(const int *)dir, name, O_RDONLY | O_CLOEXEC);
}

struct error *procfs_check_readable(int dir, pid_t pid, struct identity who)
{
    AUTO(close) int memory = identity_open_as(who, open_memory, &dir);
    if (memory >= 0)
        return NULL;
    if (errno != EACCES && errno != EPERM)
        return error_errno("cannot check access to process %d", pid);
    if (restriction_selinux_confines(0))
        return error_new(ERROR_DENIED, "no permission to read process %d: %s", pid,
                         restriction_on_memory(true));
    if (who.uid != geteuid() && !identity_can_change())
        return error_new(
            ERROR_DENIED,
            "no permission: the agent cannot act as uid %u to check what it may read; give the "
            "agent the capabilities setuid, setgid and kill, or ask for a grant in flamegraph.conf",
            who.uid);
    if (restriction_yama() > YAMA_DESCENDANTS)
        return error_new(ERROR_DENIED,
                         "no permission: with kernel.yama.ptrace_scope above 1, no user may read "
                         "process %d; run as root, or ask for a grant in flamegraph.conf",
                         pid);
    return error_new(ERROR_DENIED,
                     "no permission: uid %u may not read process %d; run as its owner or as root, "
                     "or ask for a grant in flamegraph.conf",
                     who.uid, pid);
}
