#include "loop/child.h"

#include "monitor/client.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/wait.h>

static struct child *children;

struct error *child_spawn(enum monitor_program program, struct monitor_job job,
                          const char *const *words, const int fds[3], struct child **out)
{
    struct monitor_call call = { MONITOR_START, program, .job = job };
    struct monitor_result result;
    AUTO(close) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0 || !monitor_set_words(&call, words))
        return error_errno("cannot start a process");
    struct packet_fds passed = { .count = 3 };
    for (size_t i = 0; i < passed.count; i++)
        passed.items[i] = fds[i] < 0 ? nothing : fds[i];
    TRY(monitor_call(&call, &passed, &result));
    pid_t pid = result.reply.pid;
    *out = xmalloc(sizeof(**out));
    **out = (struct child){ .pid = pid, .kill_at_ns = NEVER, .next = children };
    children = *out;
    return NULL;
}

static void send_signal(const struct child *child, int number)
{
    error_free(monitor_call(&(struct monitor_call){ MONITOR_SIGNAL, number, .pid = child->pid },
                            NULL, NULL));
}

void child_stop(const struct child *child)
{
    send_signal(child, SIGTERM);
}

void child_kill(const struct child *child)
{
    send_signal(child, SIGKILL);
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
