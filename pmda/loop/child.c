#include "loop/child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/param.h>
#include <sys/wait.h>

static struct child *children;

static int spawn(char *const *argv, const int fds[3], pid_t *pid)
{
    static const int targets[] = { STDIN_FILENO, STDOUT_FILENO, 3 };
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* Our own 0 and 1 are the pipes to pmcd, which would wait for a child that kept them. */
    int failure = 0;
    for (size_t i = 0; !failure && i < COUNT_OF(targets); i++)
        failure = fds[i] >= 0 ? posix_spawn_file_actions_adddup2(&actions, fds[i], targets[i])
                              : posix_spawn_file_actions_addopen(&actions, targets[i], "/dev/null",
                                                                 O_RDWR, 0);
    if (!failure)
        failure = posix_spawn_file_actions_addclosefrom_np(&actions, fds[2] >= 0 ? 4 : 3);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    if (!failure)
        failure = posix_spawn(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

struct error *child_spawn(char *const *argv, const int fds[3], struct child **out)
{
    pid_t pid = 0;
    errno = spawn(argv, fds, &pid);
    if (errno)
        return error_errno("cannot run %s", argv[0]);
    *out = xmalloc(sizeof(**out));
    **out = (struct child){ .pid = pid, .kill_at_ns = NEVER, .next = children };
    children = *out;
    return NULL;
}

void child_kill(const struct child *child)
{
    kill(-child->pid, SIGKILL);
}

void child_release(struct child *child, uint64_t kill_at_ns)
{
    if (!child)
        return;
    child->released = true;
    child->kill_at_ns = MIN(child->kill_at_ns, kill_at_ns);
}

void children_brake_collectors(uint64_t kill_at_ns)
{
    for (struct child *child = children; child; child = child->next) {
        if (!child->is_collector)
            continue;
        child->braked = true;
        child->kill_at_ns = MIN(child->kill_at_ns, kill_at_ns);
    }
}

void children_notice_endings(void)
{
    for (struct child *child = children; child; child = child->next)
        if (!child->ended &&
            waitid(P_PID, child->pid, &child->ending, WEXITED | WNOHANG | WNOWAIT) == 0)
            child->ended = child->ending.si_pid != 0;
}

void children_tend(uint64_t now_ns, struct wakeup *wakeup)
{
    for (struct child **link = &children, *child; (child = *link);) {
        if ((child->released && child->ended) || now_ns >= child->kill_at_ns) {
            child_kill(child);
            child->kill_at_ns = NEVER;
        }
        if (child->released && child->ended) {
            waitpid(child->pid, NULL, WNOHANG);
            *link = child->next;
            free(child);
        } else {
            wakeup_at(wakeup, child->kill_at_ns);
            link = &child->next;
        }
    }
}
