#include "sampler/tracker.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sysmacros.h>

enum {
    EXEC_DONE_MS = 5 /* after its record, which comes before the new credentials */
};

struct tracker *tracker_new(const struct scope *scope, const struct collector_arguments *arguments,
                            struct queue *queue, size_t ring_count)
{
    struct tracker *tracker = xcalloc(1, sizeof(*tracker));
    tracker->scope = scope;
    tracker->arguments = arguments;
    tracker->queue = queue;
    tracker->threads.ring_count = scope->per_cpu ? 0 : ring_count;
    tracker->threads.source_count = 1;
    files_init(&tracker->files);
    return tracker;
}

static void process_free(struct tracked_process *process)
{
    root_release(process->root);
    free(process->cgroup);
    free(process);
}

void tracker_free(struct tracker *tracker)
{
    if (!tracker)
        return;
    MAP_EACH (entry, &tracker->processes)
        process_free(entry->value.pointer);
    map_release(&tracker->processes);
    threads_release(&tracker->threads);
    files_release(&tracker->files);
    free(tracker);
}

const struct tracked_process *tracker_find(const struct tracker *tracker, pid_t pid)
{
    const struct tracked_process *process = map_pointer(&tracker->processes, pid);
    return process && process->admitted ? process : NULL;
}

static void set_admitted(struct tracker *tracker, struct tracked_process *process, bool admitted)
{
    tracker->admitted_count += admitted - process->admitted;
    process->admitted = admitted;
    pid_set_put(&tracker->admitted, process->pid, admitted);
    if (!admitted && process->told)
        queue_put(tracker->queue, FEED_EXIT, &process->pid, sizeof(process->pid), NULL);
    process->told &= admitted;
}

static void forget_process(struct tracker *tracker, pid_t pid)
{
    struct tracked_process *process = map_remove(&tracker->processes, pid);
    if (process) {
        set_admitted(tracker, process, false);
        process_free(process);
    }
}

static struct tracked_process *new_process(struct tracker *tracker, pid_t pid, bool admitted)
{
    forget_process(tracker, pid);
    struct tracked_process *process = xcalloc(1, sizeof(*process));
    process->pid = process->inner_pid = pid;
    process->seen_ticks = procfs_ticks_now();
    process->user = (struct identity){ UINT16_MAX - 1, UINT16_MAX - 1 };
    map_set_pointer(&tracker->processes, pid, process);
    set_admitted(tracker, process, admitted);
    return process;
}

/* Events for each CPU also catch the neighbours of processes that were given by number. */
static struct tracked_process *process_of(struct tracker *tracker, pid_t pid)
{
    struct tracked_process *process = map_pointer(&tracker->processes, pid);
    bool strangers_belong = !tracker->scope->per_cpu || !tracker->scope->named.count;
    return process ? process : new_process(tracker, pid, strangers_belong);
}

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
    set_admitted(tracker, process, false);
}

/* No record tells when a process changes its user or cgroup, so each is looked at after its samples
 * were taken: once for each batch. */
static bool is_cleared(struct tracker *tracker, struct tracked_process *process, uint64_t time_ns)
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

/* Reads what can change at an exec. What cannot be read any more stays as it was inherited. */
static void examine(struct tracker *tracker, struct tracked_process *process, int dir,
                    const struct process_facts *facts)
{
    if (dir < 0)
        return;
    process->inner_pid = facts->inner_pid;
    process->user = facts->user;
    process->stack_start = facts->stack_start;
    free(process->cgroup);
    process->cgroup = cgroup_path_of_process(dir);
    struct root *root = root_of_process(dir);
    if (root) {
        root_release(process->root);
        process->root = root;
    }
    check_deny_list(tracker, process, dir, facts, 0);
    if (!tracker->arguments->restricted)
        return;
    AUTO(error_free)
    struct error *err = procfs_check_readable(dir, process->pid, tracker->arguments->owner);
    /* An exiting process has a root no more, and its files in /proc pass to the superuser. */
    if (err && err->kind == ERROR_DENIED && faccessat(dir, "root", F_OK, 0) == 0) {
        queue_note(tracker->queue, "A process was left out, because it became one that the job's "
                                   "owner may not read; profile it as root.");
        set_admitted(tracker, process, false);
    }
}

static void examine_by_pid(struct tracker *tracker, struct tracked_process *process)
{
    process->examined_ns = clock_monotonic_ns();
    struct process_facts facts;
    AUTO(close) int dir = tracked_open_proc(process, process->pid, &facts);
    examine(tracker, process, dir, &facts);
}

static void tell_process(struct tracker *tracker, struct tracked_process *process, pid_t parent)
{
    struct feed_process news = { process->pid, parent, "" };
    const char *cgroup = process->cgroup ? process->cgroup : "";
    const char *container = cgroup_container_id(cgroup);
    snprintf(news.container, sizeof(news.container), "%s", container ? container : "");
    process->told = process->admitted && queue_put(tracker->queue, FEED_PROCESS, &news,
                                                   offsetof(struct feed_process, cgroup), cgroup);
}

struct mapping_news {
    struct tracker *tracker;
    struct tracked_process *process;
    struct mapper mapper;
};

static void tell_mapping(void *context, struct mapped_range *range)
{
    struct mapping_news *news = context;
    if (!news->process->told)
        return;
    struct files *files = &news->tracker->files;
    struct feed_mapping mapping = { news->process->pid, files_add(files, &news->mapper, range),
                                    range->start, range->end, range->offset };
    news->process->told =
        queue_put(news->tracker->queue, FEED_MAPPING, &mapping, sizeof(mapping), range->path);
    if (!news->process->told)
        files_forget(files, mapping.file, 1);
}

/* Tells the worker of a process as /proc shows it now. */
static void tell_from_proc(struct tracker *tracker, struct tracked_process *process)
{
    struct process_facts facts;
    pid_t tid;
    AUTO(close) int dir = tracked_open_live_thread(process, &tid, &facts);
    if (dir >= 0)
        memcpy(process->comm, facts.comm, COMM_BYTES);
    examine(tracker, process, dir, &facts);
    if (!scope_wants_name(tracker->scope, process->comm))
        return;
    tell_process(tracker, process, 0);
    struct mapping_news news = { tracker,
                                 process,
                                 { tid, process->root, process->user, UINT64_MAX } };
    AUTO(error_free) struct error *err = dir < 0 ? NULL : maps_each(dir, tell_mapping, &news);
    if (err && err->kind == ERROR_DENIED)
        queue_note(tracker->queue, "Some processes' mappings cannot be read, so their stacks are "
                                   "cut short; that takes their owner, or CAP_SYS_PTRACE.");
}

bool tracker_is_original(struct tracker *tracker, const struct ring_record *record, size_t stream)
{
    /* An exit is its thread's last record, and harmless when repeated. */
    return tracker->scope->per_cpu || record->header.type == PERF_RECORD_EXIT ||
           threads_accept_event(&tracker->threads, record, stream);
}

void tracker_adopt(struct tracker *tracker, pid_t pid)
{
    if (!tracker_find(tracker, pid))
        tell_from_proc(tracker, new_process(tracker, pid, true));
}

static void follow_fork(struct tracker *tracker, struct cursor *body)
{
    pid_t pid = cursor_u32(body), parent_pid = cursor_u32(body);
    pid_t tid = cursor_u32(body), parent_tid = cursor_u32(body);
    struct tracked_process *parent = process_of(tracker, parent_pid);
    /* Without inheritance, a thread's events still report its children. */
    bool belongs = (parent->admitted || parent->denied) && !tracker->scope->only_tid;
    if (pid != parent_pid && belongs && parent->admitted && !parent->told &&
        (!parent->comm[0] || !tracker->scope->comm))
        tell_from_proc(tracker, parent);
    struct tracked_process *child = pid == parent_pid ? parent : new_process(tracker, pid, belongs);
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
    examine_by_pid(tracker, child);
    child->stack_start = parent->stack_start; /* /proc may already show its next program's */
    if (parent->told)
        tell_process(tracker, child, parent_pid);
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
    struct tracked_process *process = process_of(tracker, pid);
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
        examine_by_pid(tracker, process);
    if (process->told || scope_wants_name(tracker->scope, process->comm))
        tell_process(tracker, process, 0);
}

static void follow_mapping(struct tracker *tracker, const struct ring_record *record,
                           struct cursor *body)
{
    struct tracked_process *process = process_of(tracker, cursor_u32(body));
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
    struct mapping_news news = { tracker, process, { tid, process->root, process->user, wall_ns } };
    if (!body->overrun)
        tell_mapping(&news, &range);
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

bool tracker_admit_sample(struct tracker *tracker, struct sample *sample)
{
    /* The last moments of an exit come after the pid is given up. */
    const struct scope *scope = tracker->scope;
    if (sample->pid <= 0 || sample->tid <= 0 || (scope->only_tid && sample->tid != scope->only_tid))
        return false;
    struct tracked_process *process = process_of(tracker, sample->pid);
    if (process->admitted && !process->told &&
        (!process->comm[0] || scope_wants_name(scope, process->comm)))
        tell_from_proc(tracker, process);
    if (!process->admitted || !scope_wants_name(scope, process->comm) ||
        !is_cleared(tracker, process, sample->time_ns))
        return false;
    memcpy(sample->process_name, process->comm, COMM_BYTES);
    memcpy(sample->thread_name, threads_name(&tracker->threads, process, sample->tid), COMM_BYTES);
    return true;
}

/* The kernel ends a task's own events, as if it had exited, when an exec changes its privileges. */
static bool has_escaped(const struct tracker *tracker, const struct tracked_process *process)
{
    if (tracker->scope->per_cpu || !process->exit_ns ||
        tracker->swept_ns < process->exit_ns + 100 * NS_PER_MS)
        return false;
    struct process_facts facts;
    AUTO(close) int dir = tracked_open_proc(process, process->pid, &facts);
    if (dir < 0 || (faccessat(dir, "root", F_OK, 0) < 0 && errno == ENOENT))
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
        forget_process(tracker, *pid);
    free(gone.items);
}
