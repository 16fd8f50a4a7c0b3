#include "kinds/waits/proc_scan.h"

#include "base/clock.h"
#include "targets/process_access.h"

#include <sys/param.h>
#include <sys/stat.h>

enum {
    MEMBER = 1,
    MEMBER_NO_MORE
};

struct resident {
    int memory;
    bool before_exec;
    uint64_t mappings; /* a digest, or 0 if they have not been read */
};

static void forget(struct proc_scan *proc_scan, pid_t pid)
{
    struct resident *resident = map_remove(&proc_scan->residents, pid);
    if (resident && resident->memory >= 0)
        close(resident->memory);
    free(resident);
}

static void forget_all_but_tracked(struct proc_scan *proc_scan, bool keep_tracked)
{
    pid_list gone = { 0 };
    MAP_EACH (entry, &proc_scan->residents)
        if (!keep_tracked || !tracker_find(proc_scan->sampler->tracker, entry->key))
            *ARRAY_PUSH(&gone) = entry->key;
    ARRAY_EACH (pid, &gone)
        forget(proc_scan, *pid);
    free(gone.items);
}

void proc_scan_sweep(struct proc_scan *proc_scan)
{
    forget_all_but_tracked(proc_scan, true);
}

void proc_scan_release(struct proc_scan *proc_scan)
{
    forget_all_but_tracked(proc_scan, false);
    map_release(&proc_scan->residents);
    map_release(&proc_scan->strangers);
    map_release(&proc_scan->members);
    map_release(&proc_scan->adopted);
}

static bool is_later_child(const struct proc_scan *proc_scan, pid_t pid)
{
    struct process_facts facts;
    return tracker_find(proc_scan->sampler->tracker, scope_parent_of(pid)) &&
           procfs_stat(pid, &facts) && !facts.ended;
}

static void search_for_children(struct proc_scan *proc_scan, bool all_known)
{
    struct tracker *tracker = proc_scan->sampler->tracker;
    pid_list pids = { 0 };
    struct map strangers = { 0 };
    scope_processes(&(struct scope){ 0 }, &pids);
    ARRAY_EACH (pid, &pids) {
        if (!all_known && !tracker_find(tracker, *pid) &&
            !map_number(&proc_scan->strangers, *pid) && is_later_child(proc_scan, *pid)) {
            tracker_adopt(tracker, *pid);
            map_set_number(&proc_scan->adopted, *pid, 1);
        }
        map_set_number(&strangers, *pid, 1);
    }
    free(pids.items);
    map_release(&proc_scan->strangers);
    proc_scan->strangers = strangers;
}

void proc_scan_lose_events(struct proc_scan *proc_scan)
{
    const struct scope *scope = &proc_scan->sampler->scope;
    if (scope->named.count && !scope->only_tid)
        search_for_children(proc_scan, true);
}

void proc_scan_search(struct proc_scan *proc_scan)
{
    struct sampler *sampler = proc_scan->sampler;
    const struct scope *scope = &sampler->scope;
    if (scope->named.count) {
        if (sampler->detached && !scope->only_tid)
            search_for_children(proc_scan, false);
        return;
    }
    if (!scope->per_cpu && !sampler->detached)
        return;
    /* It fails only to attach events, which it does not do here. */
    error_free(sampler_find_processes(sampler));
    if (!scope->cgroup.directory)
        return;
    pid_list pids = { 0 };
    scope_members(scope, &pids);
    map_release(&proc_scan->members);
    MAP_EACH (entry, &sampler->tracker->processes)
        map_set_number(&proc_scan->members, entry->key, MEMBER_NO_MORE);
    ARRAY_EACH (pid, &pids)
        map_set_number(&proc_scan->members, *pid, MEMBER);
    free(pids.items);
}

bool proc_scan_has_left(const struct proc_scan *proc_scan, pid_t pid)
{
    return proc_scan->sampler->scope.per_cpu &&
           map_number(&proc_scan->members, pid) == MEMBER_NO_MORE;
}

bool proc_scan_wants(const struct proc_scan *proc_scan, pid_t pid, pid_t tid)
{
    const struct sampler *sampler = proc_scan->sampler;
    const struct tracked_process *process = tid > 0 ? tracker_find(sampler->tracker, pid) : NULL;
    return process && pid != sampler->worker && pid != proc_scan->own_pid && !monitor_is(pid) &&
           (!sampler->scope.only_tid || tid == sampler->scope.only_tid) &&
           (!process->comm[0] || scope_wants_name(&sampler->scope, process->comm));
}

uint64_t proc_scan_threads(const struct proc_scan *proc_scan, pid_t pid, pid_list *tids)
{
    const struct sampler *sampler = proc_scan->sampler;
    /* Until its exec, a command is still our own launcher. */
    bool started = !sampler->arguments->from_exec || sampler->tracker->last_birth_ns;
    pid_t any_tid = sampler->scope.only_tid ? sampler->scope.only_tid : pid;
    if (!started || !proc_scan_wants(proc_scan, pid, any_tid) || proc_scan_has_left(proc_scan, pid))
        return 0;
    struct process_facts facts;
    AUTO(close) int dir = tracked_open_proc(tracker_find(sampler->tracker, pid), pid, &facts);
    if (dir < 0)
        return 0;
    scope_threads(&sampler->scope, dir, tids);
    uint64_t ticks = procfs_ticks_now();
    return (ticks - MIN(facts.start_ticks, ticks)) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

/* A descriptor stays with the address space that it was opened on, and reads as empty once that has
 * gone. A vfork()ed child's lives on in its parent, so its first exec is looked for too. */
static bool is_current(const struct resident *resident, pid_t pid)
{
    char byte;
    struct process_facts facts;
    return (resident->memory < 0 || pread(resident->memory, &byte, 1, 0) != 0) &&
           (!resident->before_exec || (procfs_stat(pid, &facts) && facts.before_exec));
}

static struct resident *resident_of(struct proc_scan *proc_scan, pid_t pid)
{
    struct sampler *sampler = proc_scan->sampler;
    struct resident *resident = map_pointer(&proc_scan->residents, pid);
    if (resident && is_current(resident, pid))
        return resident;
    forget(proc_scan, pid);
    const struct tracked_process *process = tracker_find(sampler->tracker, pid);
    struct process_facts facts;
    int memory = process ? tracked_open_file(process, PROC_MEMORY, &facts) : -1;
    if (!process || (memory < 0 && tracked_has_gone(process)))
        return NULL;
    resident = xmalloc(sizeof(*resident));
    *resident = (struct resident){ memory, memory >= 0 && facts.before_exec, 0 };
    map_set_pointer(&proc_scan->residents, pid, resident);
    if (sampler->detached)
        tracker_doubt(sampler->tracker, pid);
    return resident;
}

int proc_scan_memory(struct proc_scan *proc_scan, pid_t pid)
{
    const struct resident *resident = resident_of(proc_scan, pid);
    return resident ? resident->memory : -1;
}

static void digest_mapping(void *context, struct mapped_range *range)
{
    uint64_t *digest = context;
    const uint64_t parts[] = { range->start, range->end, range->offset, range->inode };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *digest = (*digest ^ parts[i] ^ *digest >> 29) * 0x9e3779b97f4a7c15ULL;
}

void proc_scan_review(struct proc_scan *proc_scan, pid_t pid)
{
    struct tracker *tracker = proc_scan->sampler->tracker;
    struct resident *resident = resident_of(proc_scan, pid);
    struct process_facts facts;
    pid_t tid;
    AUTO(close)
    int dir = resident ? tracked_open_live_thread(tracker_find(tracker, pid), &tid, &facts) : -1;
    uint64_t digest = 1;
    AUTO(error_free)
    struct error *err =
        dir < 0 ? NULL
                : maps_each((struct maps_file){ process_open(dir, tid, PROC_MAPS), NULL },
                            digest_mapping, &digest);
    if (dir < 0 || err || digest == 1 || digest == resident->mappings)
        return;
    resident->mappings = digest;
    tracker_doubt(tracker, pid);
}

void proc_scan_review_all(struct proc_scan *proc_scan)
{
    MAP_EACH (entry, &proc_scan->sampler->tracker->processes)
        tracker_doubt(proc_scan->sampler->tracker, entry->key);
}

void proc_scan_bury(struct proc_scan *proc_scan, pid_t pid, pid_t tid)
{
    struct ring_record exit = { .header.type = PERF_RECORD_EXIT,
                                .by = { pid, tid, clock_monotonic_ns(), 0 } };
    tracker_follow(proc_scan->sampler->tracker, &exit, cursor_over(NULL, 0));
}
