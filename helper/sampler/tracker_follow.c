#include "sampler/tracker_follow.h"

#include "base/clock.h"
#include "sampler/tracker_check.h"
#include "sampler/tracker_feed.h"

#include <sys/sysmacros.h>

enum {
    EXEC_DONE_MS = 5 /* after its record, which comes before the new credentials */
};

static void follow_fork(struct tracker *tracker, struct cursor *body)
{
    pid_t pid = cursor_u32(body), parent_pid = cursor_u32(body);
    pid_t tid = cursor_u32(body), parent_tid = cursor_u32(body);
    struct tracked_process *parent = tracker_process_of(tracker, parent_pid);
    /* Without inheritance, a thread's events still report its children. */
    bool belongs = (parent->admitted || parent->denied) && !tracker->scope->only_tid;
    if (pid != parent_pid && belongs && parent->admitted && !parent->told &&
        (!parent->comm[0] || !tracker->scope->comm))
        tracker_tell_from_proc(tracker, parent);
    struct tracked_process *child = pid == parent_pid ? parent : tracker_add(tracker, pid, belongs);
    threads_forget(&tracker->threads, tid);
    if (!belongs)
        return;
    char name[COMM_BYTES];
    memcpy(name, threads_name(&tracker->threads, parent, parent_tid), COMM_BYTES);
    threads_rename(&tracker->threads, pid, tid, name);
    if (child == parent)
        return;

    memcpy(child->comm, name, COMM_BYTES);
    child->user = parent->user;
    child->root = root_share(parent->root);
    string_replace(&child->cgroup, parent->cgroup);
    tracker_examine_by_pid(tracker, child);
    child->stack_start = parent->stack_start; /* /proc may already show its next program's */
    if (parent->told)
        tracker_tell_process(tracker, child, parent_pid);
}

static void follow_exit(struct tracker *tracker, const struct ring_record *record)
{
    threads_forget(&tracker->threads, record->by.tid);
    tracker->named_thread_exited |= (pid_t)record->by.tid == tracker->scope->only_tid;
    struct tracked_process *process = map_pointer(&tracker->processes, record->by.pid);
    if (process && (process->exit_ns || record->by.tid == record->by.pid)) {
        process->exit_ns = record->by.time_ns;
        tracker->exits_pending = true;
    }
}

static void follow_rename(struct tracker *tracker, const struct ring_record *record,
                          struct cursor *body)
{
    pid_t pid = cursor_u32(body), tid = cursor_u32(body);
    const char *name = cursor_string(body);
    struct tracked_process *process = tracker_process_of(tracker, pid);
    if (!process->admitted)
        return;
    threads_rename(&tracker->threads, pid, tid, name);
    if (tid == pid)
        snprintf(process->comm, COMM_BYTES, "%s", name);
    if (!(record->header.misc & PERF_RECORD_MISC_COMM_EXEC))
        return;
    process->exit_ns = process->stack_start = 0;
    /* A fork and its exec mostly come in one batch, and /proc showed both the first time. */
    if (tracker->arguments->restricted ||
        process->examined_ns < record->by.time_ns + EXEC_DONE_MS * NS_PER_MS)
        tracker_examine_by_pid(tracker, process);
    if (process->told || scope_wants_name(tracker->scope, process->comm))
        tracker_tell_process(tracker, process, pid);
}

static void follow_mapping(struct tracker *tracker, const struct ring_record *record,
                           struct cursor *body)
{
    struct tracked_process *process = tracker_process_of(tracker, cursor_u32(body));
    pid_t tid = cursor_u32(body);
    struct mapped_range range = { .start = cursor_u64(body) };
    range.end = range.start + cursor_u64(body);
    range.offset = cursor_u64(body);
    uint32_t major = cursor_u32(body), minor = cursor_u32(body);
    range.device = makedev(major, minor);
    range.inode = cursor_u64(body);
    cursor_bytes(body, 16); /* the inode's generation, protection and flags */
    AUTO(free) char *path = range.path = xstrdup(cursor_string(body));
    maps_tidy_path(&range);
    uint64_t wall_ns = record->by.time_ns + clock_wall_offset_ns();
    if (!body->overrun)
        tracker_tell_mapping(tracker, process, tid, wall_ns, &range);
}

void tracker_follow(struct tracker *tracker, const struct ring_record *record, struct cursor body)
{
    /* Tasks outside our PID namespace are all 0. */
    if (!record->by.pid)
        return;
    if (record->header.type == PERF_RECORD_FORK || record->header.type == PERF_RECORD_COMM)
        tracker->last_birth_ns = record->by.time_ns;
    switch (record->header.type) {
    case PERF_RECORD_FORK:
        follow_fork(tracker, &body);
        break;
    case PERF_RECORD_EXIT:
        follow_exit(tracker, record);
        break;
    case PERF_RECORD_COMM:
        follow_rename(tracker, record, &body);
        break;
    case PERF_RECORD_MMAP2:
        follow_mapping(tracker, record, &body);
        break;
    default:
        break;
    }
}
