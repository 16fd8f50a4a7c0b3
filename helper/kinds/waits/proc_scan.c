#include "kinds/waits/proc_scan.h"

#include "base/clock.h"

#include <sys/stat.h>

enum {
    MEMBER = 1,
    MEMBER_NO_MORE
};

struct resident {
    int memory;
    ino_t program;
    uint64_t mappings; /* a digest, or 0 if they have not been read */
};

static void forget(struct census *census, pid_t pid)
{
    struct resident *resident = map_remove(&census->residents, pid);
    if (resident && resident->memory >= 0)
        close(resident->memory);
    free(resident);
}

static void forget_all_but_tracked(struct census *census, bool keep_tracked)
{
    pid_list gone = { 0 };
    MAP_EACH (entry, &census->residents)
        if (!keep_tracked || !tracker_find(census->broker->tracker, entry->key))
            *ARRAY_PUSH(&gone) = entry->key;
    ARRAY_EACH (pid, &gone)
        forget(census, *pid);
    free(gone.items);
}

void census_sweep(struct census *census)
{
    forget_all_but_tracked(census, true);
}

void census_release(struct census *census)
{
    forget_all_but_tracked(census, false);
    map_release(&census->residents);
    map_release(&census->strangers);
    map_release(&census->members);
}

static bool is_later_child(const struct census *census, pid_t pid)
{
    AUTO(close) int dir = -1;
    struct process_facts facts;
    AUTO(error_free) struct error *err = procfs_open(pid, &dir);
    if (!err)
        err = procfs_facts(dir, &facts);
    return !err && !facts.ended && tracker_find(census->broker->tracker, facts.parent);
}

static void search_for_children(struct census *census, bool all_known)
{
    struct tracker *tracker = census->broker->tracker;
    pid_list pids = { 0 };
    struct map strangers = { 0 };
    scope_processes(&(struct scope){ 0 }, &pids);
    ARRAY_EACH (pid, &pids) {
        if (!all_known && !tracker_find(tracker, *pid) && !map_number(&census->strangers, *pid) &&
            is_later_child(census, *pid))
            tracker_adopt(tracker, *pid);
        map_set_number(&strangers, *pid, 1);
    }
    free(pids.items);
    map_release(&census->strangers);
    census->strangers = strangers;
}

void census_lose_events(struct census *census)
{
    const struct scope *scope = &census->broker->scope;
    if (scope->named.count && !scope->only_tid)
        search_for_children(census, true);
}

void census_search(struct census *census)
{
    struct broker *broker = census->broker;
    const struct scope *scope = &broker->scope;
    if (scope->named.count) {
        if (broker->detached && !scope->only_tid)
            search_for_children(census, false);
        return;
    }
    if (!scope->per_cpu && !broker->detached)
        return;
    /* It fails only to attach events, which it does not do here. */
    error_free(broker_find_processes(broker));
    if (!scope->cgroup.directory)
        return;
    pid_list pids = { 0 };
    cgroup_processes(&scope->cgroup, &pids);
    map_release(&census->members);
    MAP_EACH (entry, &broker->tracker->processes)
        map_set_number(&census->members, entry->key, MEMBER_NO_MORE);
    ARRAY_EACH (pid, &pids)
        map_set_number(&census->members, *pid, MEMBER);
    free(pids.items);
}

bool census_has_left(const struct census *census, pid_t pid)
{
    return census->broker->scope.per_cpu && map_number(&census->members, pid) == MEMBER_NO_MORE;
}

bool census_wants(const struct census *census, pid_t pid, pid_t tid)
{
    const struct broker *broker = census->broker;
    const struct tracked_process *process = tid > 0 ? tracker_find(broker->tracker, pid) : NULL;
    return process && pid != broker->worker && pid != census->own_pid &&
           (!broker->scope.only_tid || tid == broker->scope.only_tid) &&
           (!process->comm[0] || scope_wants_name(&broker->scope, process->comm));
}

void census_threads(const struct census *census, pid_t pid, pid_list *tids)
{
    const struct broker *broker = census->broker;
    /* Until its exec, a command is still our own launcher. */
    bool started = !broker->arguments->from_exec || broker->tracker->last_birth_ns;
    pid_t any_tid = broker->scope.only_tid ? broker->scope.only_tid : pid;
    if (!started || !census_wants(census, pid, any_tid) || census_has_left(census, pid))
        return;
    struct process_facts facts;
    AUTO(close) int dir = tracked_open_proc(tracker_find(broker->tracker, pid), pid, &facts);
    if (dir >= 0)
        scope_threads(&broker->scope, dir, tids);
}

static ino_t program_of(pid_t pid)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof(path), "/proc/%d/exe", pid);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* A descriptor stays with the address space that it was opened on, and reads as empty once that has
 * gone. A vfork()ed child's lives on in its parent, so the program is compared too. */
static bool is_current(const struct resident *resident, pid_t pid)
{
    char byte;
    return (resident->memory < 0 || pread(resident->memory, &byte, 1, 0) != 0) &&
           resident->program == program_of(pid);
}

static struct resident *resident_of(struct census *census, pid_t pid)
{
    struct broker *broker = census->broker;
    struct resident *resident = map_pointer(&census->residents, pid);
    if (resident && is_current(resident, pid))
        return resident;
    forget(census, pid);
    const struct tracked_process *process = tracker_find(broker->tracker, pid);
    struct process_facts facts;
    pid_t tid;
    ino_t program = program_of(pid);
    AUTO(close) int dir = process ? tracked_open_live_thread(process, &tid, &facts) : -1;
    if (dir < 0)
        return NULL;
    const struct identity *owner = broker->arguments->restricted ? &broker->arguments->owner : NULL;
    resident = xmalloc(sizeof(*resident));
    *resident =
        (struct resident){ facts.kernel_thread ? -1 : procfs_open_memory(dir, owner), program, 0 };
    map_set_pointer(&census->residents, pid, resident);
    if (broker->detached)
        tracker_doubt(broker->tracker, pid);
    return resident;
}

int census_memory(struct census *census, pid_t pid)
{
    const struct resident *resident = resident_of(census, pid);
    return resident ? resident->memory : -1;
}

static void digest_mapping(void *context, struct mapped_range *range)
{
    uint64_t *digest = context;
    const uint64_t parts[] = { range->start, range->end, range->offset, range->inode };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *digest = (*digest ^ parts[i] ^ *digest >> 29) * 0x9e3779b97f4a7c15ULL;
}

void census_review(struct census *census, pid_t pid)
{
    struct tracker *tracker = census->broker->tracker;
    struct resident *resident = resident_of(census, pid);
    struct process_facts facts;
    pid_t tid;
    AUTO(close)
    int dir = resident ? tracked_open_live_thread(tracker_find(tracker, pid), &tid, &facts) : -1;
    uint64_t digest = 1;
    AUTO(error_free) struct error *err = dir < 0 ? NULL : maps_each(dir, digest_mapping, &digest);
    if (dir < 0 || err || digest == 1 || digest == resident->mappings)
        return;
    resident->mappings = digest;
    tracker_doubt(tracker, pid);
}

void census_review_all(struct census *census)
{
    MAP_EACH (entry, &census->broker->tracker->processes)
        tracker_doubt(census->broker->tracker, entry->key);
}

void census_bury(struct census *census, pid_t pid, pid_t tid)
{
    struct ring_record exit = { .header.type = PERF_RECORD_EXIT,
                                .by = { pid, tid, clock_monotonic_ns(), 0 } };
    tracker_follow(census->broker->tracker, &exit, cursor_over(NULL, 0));
}
