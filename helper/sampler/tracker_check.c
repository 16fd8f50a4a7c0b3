#include "sampler/tracker_check.h"

#include "base/clock.h"
#include "base/text.h"
#include "sampler/sandbox_note.h"

#include <fcntl.h>
#include <sys/param.h>

enum {
    /* Between two readings of a running process's cgroup. Most moves come soon after its start, or
     * after another move, so the pause grows with the time since. */
    SHORTEST_CGROUP_PAUSE_MS = 100,
    LONGEST_CGROUP_PAUSE_MS = 1000,
};

static void check_deny_list(struct tracker *tracker, struct tracked_process *process, int dir,
                            const struct process_facts *facts, uint64_t before_facts_ns)
{
    AUTO(error_free) struct error *err = deny_list_check(&tracker->scope->deny, dir, facts);
    if (!err)
        process->cleared_ns = before_facts_ns;
    if (!err || err->kind != ERROR_DENIED)
        return;
    if (!tracker->denied_any)
        queue_note(tracker->queue, DENIED_NOTE);
    tracker->denied_any = process->denied = true;
    tracker_set_admitted(tracker, process, false);
}

bool tracker_is_cleared(struct tracker *tracker, struct tracked_process *process, uint64_t time_ns)
{
    if (time_ns < process->cleared_ns || deny_list_is_empty(&tracker->scope->deny))
        return true;
    uint64_t now = clock_monotonic_ns();
    struct process_facts facts;
    pid_t tid;
    AUTO(close) int dir = tracked_open_live_thread(process, &tid, &facts);
    if (dir >= 0)
        check_deny_list(tracker, process, dir, &facts, now);
    tracker->uncleared += process->admitted && process->cleared_ns != now;
    return process->cleared_ns == now;
}

/* Returns whether the name has changed. */
static bool name_container(struct tracker *tracker, struct tracked_process *process)
{
    const struct scope *scope = tracker->scope;
    const char *cgroup = process->cgroup ?: "", *before = process->container.full ?: "";
    process->container = container_names_find(scope->container_names, cgroup, process->pid);
    enum pod_match match = scope_chooses_pods(scope)
                               ? pod_choice_match(&scope->pods, cgroup, process->container.full)
                               : POD_MATCH;
    process->awaits_pod = match != POD_MATCH;
    if (match == POD_MISMATCH)
        tracker_set_admitted(tracker, process, false);
    return !text_equal(before, process->container.full);
}

/* Returns whether it has changed. */
static bool read_cgroup(struct tracker *tracker, struct tracked_process *process, int dir)
{
    const struct scope *scope = tracker->scope;
    process->cgroup_read_ns = clock_monotonic_ns();
    /* A thread's own events follow it out of the target. */
    process->left_target = scope->cgroup.directory && !scope->named.count && !scope->per_cpu &&
                           cgroup_was_left(&scope->cgroup, dir);
    AUTO(free) char *path = cgroup_path_of_process(dir);
    if (!path || (process->cgroup && text_equal(path, process->cgroup)))
        return false;
    string_replace(&process->cgroup, path);
    process->cgroup_since_ns = process->cgroup_read_ns;
    name_container(tracker, process);
    return true;
}

bool tracker_has_moved(struct tracker *tracker, struct tracked_process *process, uint64_t time_ns)
{
    if ((!process->container.full || process->container.is_pending) &&
        name_container(tracker, process))
        return true;
    uint64_t settled_ms = (process->cgroup_read_ns - process->cgroup_since_ns) / NS_PER_MS;
    uint64_t pause_ms = tracker->arguments->budget.renewable
                            ? LONGEST_CGROUP_PAUSE_MS
                            : MIN(SHORTEST_CGROUP_PAUSE_MS + settled_ms, LONGEST_CGROUP_PAUSE_MS);
    if (time_ns < process->cgroup_read_ns + pause_ms * NS_PER_MS)
        return false;
    AUTO(close) int dir = -1;
    AUTO(error_free) struct error *err = procfs_open(process->pid, &dir);
    return !err && read_cgroup(tracker, process, dir);
}

void tracker_examine(struct tracker *tracker, struct tracked_process *process, int dir,
                     const struct process_facts *facts)
{
    if (dir < 0)
        return;
    process->inner_pid = facts->inner_pid;
    process->user = facts->user;
    if (!read_cgroup(tracker, process, dir))
        name_container(tracker, process);
    const char *note = process->awaits_pod ? NULL : sandbox_note(process, dir, facts->comm);
    if (note && scope_wants_name(tracker->scope, facts->comm))
        queue_note(tracker->queue, "%s", note);
    struct root *root = NULL;
    AUTO(error_free) struct error *err = root_of_process(facts->pid, &root, &process->stack_start);
    if (root) {
        root_release(process->root);
        process->root = root;
    }
    check_deny_list(tracker, process, dir, facts, 0);
    if (!tracker->arguments->restricted || !process->admitted || !err ||
        (err->kind != ERROR_DENIED && err->kind != ERROR_BUSY))
        return;
    /* An exiting process's files in /proc pass to the superuser. */
    struct process_facts now;
    AUTO(error_free) struct error *gone = procfs_facts(dir, &now);
    if (!gone && !now.exiting) {
        queue_note(tracker->queue, "A process was left out, because it became one that the job's "
                                   "owner may not read; profile it as root.");
        tracker_set_admitted(tracker, process, false);
    }
}

void tracker_examine_by_pid(struct tracker *tracker, struct tracked_process *process)
{
    process->examined_ns = clock_monotonic_ns();
    struct process_facts facts;
    AUTO(close) int dir = tracked_open_proc(process, process->pid, &facts);
    tracker_examine(tracker, process, dir, &facts);
}
