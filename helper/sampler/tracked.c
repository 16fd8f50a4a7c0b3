#include "sampler/tracked.h"

#include "targets/process_access.h"
#include "targets/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

static bool read_facts(int dir, struct process_facts *facts)
{
    AUTO(error_free) struct error *err = procfs_facts(dir, facts);
    return !err;
}

int tracked_open_proc(const struct tracked_process *process, pid_t tid, struct process_facts *facts)
{
    AUTO(close) int dir = -1;
    AUTO(error_free) struct error *err = procfs_open(process->pid, &dir);
    if (err || !read_facts(dir, facts) || facts->ended || facts->tgid != process->pid ||
        facts->start_ticks > process->seen_ticks)
        return -1;
    if (tid == process->pid)
        return take_fd(&dir);
    char name[32];
    snprintf(name, sizeof(name), "task/%d", tid);
    AUTO(close) int thread = openat(dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return thread >= 0 && read_facts(thread, facts) ? take_fd(&thread) : -1;
}

int tracked_open_live_thread(const struct tracked_process *process, pid_t *tid,
                             struct process_facts *facts)
{
    AUTO(close) int dir = tracked_open_proc(process, process->pid, facts);
    *tid = process->pid;
    if (dir < 0 || facts->kernel_thread || !facts->exiting)
        return take_fd(&dir);
    pid_list tids = { 0 };
    scope_threads(&(struct scope){ 0 }, dir, &tids);
    *tid = tids.count ? tids.items[tids.count - 1] : *tid;
    free(tids.items);
    struct process_facts of_thread;
    facts->pid = *tid;
    return tracked_open_proc(process, *tid, &of_thread);
}

int tracked_open_file(const struct tracked_process *process, unsigned which,
                      struct process_facts *facts)
{
    pid_t tid;
    AUTO(close) int dir = tracked_open_live_thread(process, &tid, facts);
    errno = ESRCH;
    return dir < 0 || facts->kernel_thread ? -1 : process_open(dir, tid, which);
}

pid_t tracked_inner_tid(const struct tracked_process *process, pid_t tid)
{
    if (process->inner_pid == process->pid)
        return tid;
    AUTO(close) int dir = -1;
    struct process_facts facts;
    AUTO(error_free)
    struct error *err = procfs_open_thread(process->pid, tid, &dir) ?: procfs_status(dir, &facts);
    return err ? 0 : facts.inner_pid;
}

bool tracked_has_gone(const struct tracked_process *process)
{
    if (kill(process->pid, 0) < 0 && errno == ESRCH)
        return true;
    if (!process->exit_ns)
        return false;
    struct process_facts facts;
    AUTO(close) int dir = tracked_open_proc(process, process->pid, &facts);
    return dir < 0;
}
