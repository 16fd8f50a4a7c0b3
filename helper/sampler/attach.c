/* Putting events on the scope's threads or CPUs. */
#include "sampler/sampler.h"

#include "os/restrictions.h"
#include "sampler/tracker_check.h"
#include "targets/placement.h"
#include "targets/process_access.h"

#include <fcntl.h>

enum {
    /* A thread that starts meanwhile is missed only if its parent had no events yet either. */
    MAX_PASSES = 4,
    MAX_LISTED = 5, /* in a note */
};

bool sampler_owns(const struct sampler *sampler, pid_t pid)
{
    return pid == getpid() || pid == sampler->worker || monitor_is(pid);
}

static struct error *attach_thread(struct sampler *sampler, enum event_role role, int process_dir,
                                   pid_t tid)
{
    AUTO(error_free) struct error *err = events_attach_thread(sampler->events, role, tid);
    if (err)
        return err->kind == ERROR_NOT_FOUND ? NULL : take(&err);
    /* Events are opened by number, which may have passed to another process just before. */
    char name[32];
    snprintf(name, sizeof(name), "task/%d", tid);
    if (faccessat(process_dir, name, F_OK, 0) < 0)
        events_undo_attach(sampler->events);
    return NULL;
}

static struct error *attach_threads(struct sampler *sampler, enum event_role role, int process_dir)
{
    AUTO(map_release) struct map attached = { 0 };
    for (size_t pass = 0, before = SIZE_MAX; pass < MAX_PASSES && attached.count != before;
         pass++) {
        pid_list tids = { 0 };
        scope_threads(&sampler->scope, process_dir, &tids);
        AUTO(free) pid_t *owned = tids.items;
        before = attached.count;
        ARRAY_EACH (tid, &tids) {
            if (!map_number(&attached, *tid))
                TRY(attach_thread(sampler, role, process_dir, *tid));
            map_set_number(&attached, *tid, 1);
        }
    }
    return NULL;
}

static struct error *attach_process(struct sampler *sampler, pid_t pid)
{
    AUTO(close) int dir = -1;
    TRY(scope_open_process(&sampler->scope, pid, &dir));
    if (sampler->arguments->restricted)
        TRY(process_check(pid));
    bool by_thread = !sampler->scope.per_cpu && !sampler->detached;
    if (by_thread)
        TRY(attach_threads(sampler, EVENT_SAMPLES, dir));
    /* It may have run a setuid program between the check and the events: adopting checks again. */
    tracker_adopt(sampler->tracker, pid);
    return by_thread && sampler->drainer.holders ? attach_threads(sampler, EVENT_SWITCHES, dir)
                                                 : NULL;
}

static void note_refused_descendants(const struct sampler *sampler)
{
    AUTO(buffer_release) struct buffer list = { 0 };
    size_t count = 0;
    ARRAY_EACH (descendant, &sampler->scope.descendants)
        if (descendant->refused && count++ < MAX_LISTED)
            buffer_printf(&list, "%s%s (pid %d)", list.size ? ", " : "", descendant->comm,
                          descendant->pid);
    if (count > MAX_LISTED)
        buffer_printf(&list, " and %zu more", count - MAX_LISTED);
    if (count)
        queue_note(sampler->queue, "No permission to profile %zu of the %zu descendants: %s. %s",
                   count, sampler->scope.descendants.count, buffer_text(&list),
                   deny_list_is_empty(&sampler->scope.deny)
                       ? "Run as root to include them."
                       : "They are other users', or on the agent's deny list.");
}

struct error *sampler_attach_named(struct sampler *sampler)
{
    TRY(sampler_find_processes(sampler));
    for (size_t pass = 1; pass < MAX_PASSES && scope_find_descendants(&sampler->scope); pass++) {
        /* Those that have inherited events are known after this, and need none of their own. */
        drainer_drain(&sampler->drainer);
        size_t before = sampler->tracker->admitted_count;
        TRY(sampler_find_processes(sampler));
        if (sampler->tracker->admitted_count == before)
            break;
    }
    note_refused_descendants(sampler);
    return NULL;
}

struct error *sampler_attach(struct sampler *sampler)
{
    const struct scope *scope = &sampler->scope;
    if (scope->per_cpu)
        TRY(events_attach_cpus(sampler->events, EVENT_SAMPLES, scope->cgroup.directory));
    if (scope->named.count)
        return sampler_attach_named(sampler);
    /* With events for each CPU, only processes that turn out to run are looked at. */
    return scope->per_cpu ? NULL : sampler_find_processes(sampler);
}

struct error *sampler_find_processes(struct sampler *sampler)
{
    const struct scope *scope = &sampler->scope;
    pid_list pids = { 0 };
    scope_processes(scope, &pids);
    AUTO(free) pid_t *owned = pids.items;
    AUTO(error_free) struct error *first_failure = NULL;
    ARRAY_EACH (pid, &pids) {
        if (tracker_find(sampler->tracker, *pid) || sampler_owns(sampler, *pid))
            continue;
        AUTO(error_free) struct error *err = attach_process(sampler, *pid);
        struct descendant *descendant = scope_descendant(scope, *pid);
        bool denied = err && err->kind == ERROR_DENIED;
        bool optional = descendant || !scope->named.count || sampler->worker_ready;
        if (err && err->kind != ERROR_NOT_FOUND && !(denied && optional))
            return take(&err);
        if (denied && descendant)
            descendant->refused = true;
        else if (denied)
            queue_note(sampler->queue, "%s",
                       deny_list_is_empty(&scope->deny)
                           ? "Other users' processes were left out; run as root for them."
                           : DENIED_NOTE);
        if (!first_failure)
            first_failure = take(&err);
    }
    bool running = sampler->worker_ready || sampler->tracker->admitted_count;
    return running ? NULL : take(&first_failure);
}

static struct error *attach_to_known(struct sampler *sampler, enum event_role role)
{
    if (sampler->scope.per_cpu)
        return events_attach_cpus(sampler->events, role, sampler->scope.cgroup.directory);
    MAP_EACH (entry, &sampler->tracker->processes) {
        const struct tracked_process *process = entry->value.pointer;
        struct process_facts facts;
        AUTO(close)
        int dir = process->admitted ? tracked_open_proc(process, process->pid, &facts) : -1;
        /* While no event watched, it may have become a process that the job's owner may not read.
         */
        bool check = dir >= 0 && sampler->detached && sampler->arguments->restricted;
        AUTO(error_free)
        struct error *refusal = check ? process_check(process->pid) : NULL;
        struct error *err = dir >= 0 && !refusal ? attach_threads(sampler, role, dir) : NULL;
        /* It has joined the deny list, or become another user's, since it was last looked at. */
        AUTO(error_free)
        struct error *barred =
            err && err->kind == ERROR_DENIED ? process_check(process->pid) : NULL;
        if (barred)
            error_free(take(&err));
        TRY(err);
    }
    return NULL;
}

struct error *sampler_reattach(struct sampler *sampler)
{
    /* Children forked since the last drain must be known. */
    drainer_drain(&sampler->drainer);
    size_t old_count = sampler->events->open.count;
    /* A command that has yet to start keeps waiting for its exec. */
    sampler->plan.from_exec &= !sampler->tracker->last_birth_ns;
    TRY(attach_to_known(sampler, EVENT_SAMPLES));
    if (sampler->drainer.holders)
        TRY(attach_to_known(sampler, EVENT_SWITCHES));
    events_retire(sampler->events, old_count);
    sampler->detached = false;
    return NULL;
}

struct error *sampler_move_to_cpus(struct sampler *sampler, const pid_list *pids)
{
    /* The last records of the threads' own events, which may be copies, are judged as before. */
    drainer_drain(&sampler->drainer);
    if (!pids->count ||
        !placement_move_to_cpus(sampler->request, sampler->arguments, pids, &sampler->scope))
        return NULL;
    sampler->plan.from_exec = false;
    /* A kernel without events for cgroups leaves the job as it was. */
    AUTO(error_free) struct error *err = sampler_reattach(sampler);
    sampler->scope.per_cpu = !err;
    return NULL;
}

void sampler_detach(struct sampler *sampler)
{
    events_retire(sampler->events, sampler->events->open.count);
    sampler->detached = true;
    drainer_drain(&sampler->drainer);
}

struct error *sampler_set_period(struct sampler *sampler, uint64_t period_ns)
{
    struct event_source *clock = sampler->plan.sources;
    if (!sampler->kind->has_rate)
        return NULL;
    sampler->plan.period_ns = clock->period = period_ns;
    /* After PERF_EVENT_IOC_PERIOD, a clock's samples would go on giving the old period. */
    return sampler_reattach(sampler);
}

/* A holder that is sampled as it goes back to sleep would wake itself for ever. */
static bool would_wake_itself(const struct sampler *sampler)
{
    if (!sampler->plan.samples_holders || !sampler->scope.per_cpu)
        return false;
    bool within = !sampler->scope.cgroup.directory;
    pid_list pids = { 0 };
    if (!within)
        cgroup_processes(&sampler->scope.cgroup, &pids);
    ARRAY_EACH (pid, &pids)
        within |= *pid == getpid();
    free(pids.items);
    return within;
}

static struct error *attach_for_holders(struct sampler *sampler)
{
    sampler->events->held = !would_wake_itself(sampler);
    if (!sampler->events->held)
        return error_new(ERROR_UNSUPPORTED, "the collector is within the target; try attach=task");
    if (sampler->detached)
        return NULL;
    if (sampler->plan.bursty)
        TRY(sampler_reattach(sampler));
    return attach_to_known(sampler, EVENT_SWITCHES);
}

/* Those whose next samples are likely to need it. */
static void open_memory_for_holders(struct sampler *sampler)
{
    struct tracker *tracker = sampler->tracker;
    tracker->reads_deep_stacks = sampler->hold_slots->deep_bytes;
    MAP_EACH (entry, &tracker->processes) {
        const struct tracked_process *process = entry->value.pointer;
        if (tracker->reads_deep_stacks && process->has_filled_stack)
            tracker_open_memory(tracker, process);
    }
}

void sampler_hold(struct sampler *sampler)
{
    open_memory_for_holders(sampler);
    if (sampler->drainer.holders)
        return;
    /* Children forked since the last drain have inherited no switch events, so must be known. */
    drainer_drain(&sampler->drainer);
    AUTO(error_free) struct error *err = attach_for_holders(sampler);
    sampler->drainer.holders =
        holders_start(sampler->events, sampler->hold_slots, &sampler->tracker->admitted,
                      &sampler->tracker->memory, sampler->wake);

    struct holder_counts counts = holders_count(sampler->drainer.holders);
    const char *effect = "deep stacks may be cut short and language frames missed";
    if (err)
        queue_note(sampler->queue, "Some threads cannot be held, so %s: %s.", effect, err->message);
    if (counts.isolated)
        queue_note(sampler->queue, "Nothing is held on the %zu isolated CPUs, so there %s.",
                   counts.isolated, effect);
    if (counts.unreachable)
        queue_note(sampler->queue, "The collector's cpuset lacks %zu CPUs, so there %s.",
                   counts.unreachable, effect);
    if (counts.ordinary)
        queue_note(sampler->queue, "The collector may not use real-time priority, so %s: %s.",
                   effect, restriction_on_realtime(monitor_facts()->may_raise_priority));
}
