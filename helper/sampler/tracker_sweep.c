#include "sampler/tracker_sweep.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>

/* The kernel ends a task's own events, as if it had exited, when an exec changes its privileges. */
static bool has_escaped(const struct tracker *tracker, const struct tracked_process *process)
{
    if (tracker->scope->per_cpu || !process->exit_ns ||
        tracker->swept_ns < process->exit_ns + 100 * NS_PER_MS)
        return false;
    struct process_facts facts;
    AUTO(close) int dir = tracked_open_proc(process, process->pid, &facts);
    if (dir < 0 || facts.exiting)
        return false;
    queue_note(tracker->queue,
               "%s was not followed: the kernel stops sampling a process when it runs a setuid "
               "program. Profile it anew, or its cgroup.",
               facts.comm);
    return true;
}

void tracker_doubt(struct tracker *tracker, pid_t pid)
{
    struct tracked_process *process = map_pointer(&tracker->processes, pid);
    if (!process || tracked_has_gone(process))
        return;
    process->told = false;
    if (!scope_wants_name(tracker->scope, process->comm))
        process->comm[0] = '\0';
}

/* After a ring has overflowed, any mapping may have been missed. */
static void resync(struct tracker *tracker)
{
    MAP_EACH (entry, &tracker->processes) {
        struct tracked_process *process = entry->value.pointer;
        process->told &= process->exit_ns || tracked_has_gone(process);
    }
}

void tracker_sweep(struct tracker *tracker, uint64_t drained_ns)
{
    uint64_t now = clock_monotonic_ns();
    if (tracker->records_lost && now - tracker->resynced_ns > NS_PER_SECOND) {
        resync(tracker);
        tracker->records_lost = false;
        tracker->resynced_ns = now;
    }
    bool thorough = now - tracker->swept_ns > NS_PER_SECOND;
    if (thorough) {
        threads_sweep(&tracker->threads);
        tracker->swept_ns = now;
    }
    if (!thorough && !tracker->exits_pending)
        return;

    pid_list gone = { 0 };
    tracker->exits_pending = false;
    MAP_EACH (entry, &tracker->processes) {
        struct tracked_process *process = entry->value.pointer;
        bool exiting = process->exit_ns && now - process->exit_ns < NS_PER_SECOND;
        if (!process->gone_ns && (thorough || exiting) &&
            (tracked_has_gone(process) || (thorough && has_escaped(tracker, process))))
            process->gone_ns = clock_monotonic_ns();
        /* Its last records may still be in a ring. */
        if (process->gone_ns && process->gone_ns < drained_ns)
            *ARRAY_PUSH(&gone) = process->pid;
        else
            tracker->exits_pending |= exiting || process->gone_ns;
    }
    ARRAY_EACH (pid, &gone)
        tracker_forget(tracker, *pid);
    free(gone.items);
}
