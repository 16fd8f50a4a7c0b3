#include "launch.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define HELPER "flamegraph-helper"
#define PUBLISHER "flamegraph-publisher"

enum {
    /* A real-time thread that runs this long without sleeping ends its process. */
    REALTIME_LIMIT_US = 1000000,
    /* It starts along with a collector, whose start matters more. */
    PUBLISHER_NICENESS = 5,
};

struct part {
    const char *file, *mode;
    bool is_confined;
};

static const struct {
    struct part main, companion;
    bool is_monitored;
} programs[PROGRAM_COUNT] = {
    [PROGRAM_COLLECT] = { { HELPER, "collect", false }, { HELPER, "unwind", true }, true },
    [PROGRAM_PUBLISH] = { { PUBLISHER, "publish", false }, { PUBLISHER, "render", true }, false },
    [PROGRAM_REMEMBER] = { .main = { PUBLISHER, "remember", false } },
    [PROGRAM_REMOVE] = { .main = { PUBLISHER, "remove", false } },
    [PROGRAM_UPLOAD] = { { "flamegraph-uploader", NULL, true },
                         { PUBLISHER, "offer", false },
                         false },
    [PROGRAM_LOG] = { .main = { "flamegraph-logger", NULL, false } },
    [PROGRAM_SURVEY] = { { HELPER, "survey", false }, .is_monitored = true },
    [PROGRAM_SYMBOLIZE] = { { HELPER, "symbolize", false }, .is_monitored = true },
};

enum monitor_program launch_find(const char *mode)
{
    enum monitor_program which = 0;
    while (which < PROGRAM_COUNT && !text_equal(programs[which].main.mode ?: "", mode))
        which++;
    return which;
}

__attribute__((noreturn)) static void run_part(const struct policy *policy, struct part part,
                                               char *const *words, struct program_fds fds)
{
    /* Where a file system has no access lists, only a member can give a file to the group. */
    bool stores = !part.is_confined && text_equal(part.file, PUBLISHER);
    program_exec(policy,
                 (struct program_run){ part.file, part.mode, words,
                                       part.is_confined ? policy->confined_user : policy->own_user,
                                       stores ? policy->store_group : 0, fds });
}

/* Forks, with a socket between the two on `slot` of their `fds`. */
static pid_t fork_with_socket(struct program_fds *fds, int slot)
{
    int ends[2];
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid < 0) {
        perror(MONITOR_PROGRAM ": cannot start a process");
        _exit(EXIT_FAILURE);
    }
    fds->at[slot] = ends[pid == 0];
    /* Only the main process is asked to stop. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGPIPE);
    if (pid == 0)
        sigprocmask(SIG_SETMASK, &blocked, NULL);
    return pid;
}

void launch_here(const struct policy *policy, enum monitor_program which, struct monitor_job job,
                 char *const *words, struct program_fds fds)
{
    struct monitor monitor = { policy, FROM_SAMPLER, .job = job, .members = { getpid() } };
    setrlimit(RLIMIT_RTTIME, &(struct rlimit){ REALTIME_LIMIT_US, REALTIME_LIMIT_US });
    if (which == PROGRAM_PUBLISH)
        setpriority(PRIO_PROCESS, 0, PUBLISHER_NICENESS);
    if (programs[which].is_monitored && job.downloads &&
        !(monitor.members[MEMBER_FETCHER] = fork_with_socket(&fds, FETCHER_FD)))
        run_part(policy, (struct part){ HELPER, "fetch", true }, words, fds);
    /* A busy host must not delay the start of sampling, the draining of rings, or our answers. The
     * worker keeps this only until the start. */
    if (which == PROGRAM_COLLECT)
        setpriority(PRIO_PROCESS, 0, MONITOR_LEAST_NICENESS);
    if (programs[which].companion.file &&
        !(monitor.members[MEMBER_WORKER] = fork_with_socket(&fds, COMPANION_FD)))
        run_part(policy, programs[which].companion, words, fds);
    for (size_t i = 0; programs[which].is_monitored && i < MEMBER_COUNT; i++)
        error_free(procfs_open(monitor.members[i], &monitor.member_dirs[i]));
    if (!programs[which].is_monitored || fork_with_socket(&fds, MONITOR_FD))
        run_part(policy, programs[which].main, words, fds);

    const int *dirs = monitor.member_dirs;
    program_place_fds(
        (struct program_fds){ { -1, -1, -1, fds.at[MONITOR_FD], dirs[0], dirs[1], dirs[2] } });
    monitor.socket = STDERR_FILENO + 1;
    for (int i = 0; i < MEMBER_COUNT; i++)
        monitor.member_dirs[i] = monitor.members[i] ? monitor.socket + 1 + i : -1;
    policy->serve(&monitor);
    abort();
}

struct error *launch_for_agent(struct exchange *exchange)
{
    struct monitor *monitor = exchange->monitor;
    const struct monitor_call *call = exchange->call;
    if (call->which >= PROGRAM_AGENTS_COUNT)
        return exchange_refuse();
    AUTO(free) char *path = program_path(monitor->policy, programs[call->which].main.file);
    pid_t pid = faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) < 0
                    ? -1
                    : syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0) {
        char *words[PROGRAM_MAX_WORDS];
        const int *given = exchange->given->items;
        sigset_t none;
        setpgid(0, 0);
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        exchange_words(exchange, words, COUNT_OF(words));
        launch_here(
            monitor->policy, call->which, call->job, words,
            (struct program_fds){ { given[0], given[1], STDERR_FILENO, given[2], -1, -1, -1 } });
    }
    if (pid < 0)
        return error_errno("cannot run %s", path);
    if (call->which == PROGRAM_UPLOAD) {
        close_at_scope_end(&monitor->uploader);
        monitor->uploader = syscall(SYS_pidfd_open, pid, 0);
    }
    exchange->reply->pid = pid;
    return NULL;
}

struct error *launch_signal(struct exchange *exchange)
{
    const struct monitor_call *call = exchange->call;
    struct process_facts facts = { 0 };
    TRY(procfs_open(call->pid, &exchange->process));
    TRY(procfs_status(exchange->process, &facts));
    if ((call->which != SIGTERM && call->which != SIGKILL) || call->pid == getpid() ||
        facts.parent != exchange->monitor->policy->agent)
        return exchange_refuse();
    /* In this order, since it has no children until it leads its group. */
    kill(call->pid, (int)call->which);
    if (call->which == SIGKILL)
        kill(-call->pid, SIGKILL);
    return NULL;
}

void launch_end_uploader(const struct monitor *monitor)
{
    if (monitor->caller == FROM_AGENT)
        syscall(SYS_pidfd_send_signal, monitor->uploader, SIGKILL, NULL, 0);
}

struct error *launch_attach(struct exchange *exchange)
{
    struct process_facts facts = { 0 };
    TRY(procfs_status(exchange->process, &facts));
    if (exchange->owner && exchange->owner->uid && exchange->owner->uid != facts.user.uid)
        return exchange_refuse();
    pid_t pid = monitor_fork(exchange->monitor);
    if (pid)
        return pid < 0 ? error_errno("cannot start a process") : NULL;
    /* It finishes, and cleans up, even if the collector is killed. */
    setsid();
    char *words[PROGRAM_MAX_WORDS];
    exchange_words(exchange, words, COUNT_OF(words));
    /* These two take privilege if the process has capabilities. */
    int tmp = openat(exchange->process, "root/tmp", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int maps = openat(exchange->process, "maps", O_RDONLY | O_CLOEXEC);
    program_exec(exchange->monitor->policy,
                 (struct program_run){
                     HELPER,
                     "attach",
                     words,
                     facts.user,
                     0,
                     { { exchange->process, exchange->given->items[0], -1, tmp, maps, -1, -1 } } });
}
