/* Putting events on the scope's threads or CPUs. */
#include "sampler/sampler.h"

#include <fcntl.h>

/* A thread that starts meanwhile is missed only if its parent had no events yet either. */
enum {
    MAX_PASSES = 4
};

static struct error *attach_thread(struct broker *broker, enum event_role role, int process_dir,
                                   pid_t tid)
{
    AUTO(error_free) struct error *err = events_attach_thread(broker->events, role, tid);
    if (err)
        return err->kind == ERROR_NOT_FOUND ? NULL : take(&err);
    /* Events are opened by number, which may have passed to another process just before. */
    char name[32];
    snprintf(name, sizeof(name), "task/%d", tid);
    if (faccessat(process_dir, name, F_OK, 0) < 0)
        events_undo_attach(broker->events);
    return NULL;
}

static struct error *attach_threads(struct broker *broker, enum event_role role, int process_dir)
{
    AUTO(map_release) struct map attached = { 0 };
    for (size_t pass = 0, before = SIZE_MAX; pass < MAX_PASSES && attached.count != before;
         pass++) {
        pid_list tids = { 0 };
        scope_threads(&broker->scope, process_dir, &tids);
        AUTO(free) pid_t *owned = tids.items;
        before = attached.count;
        ARRAY_EACH (tid, &tids) {
            if (!map_number(&attached, *tid))
                TRY(attach_thread(broker, role, process_dir, *tid));
            map_set_number(&attached, *tid, 1);
        }
    }
    return NULL;
}

static struct error *attach_process(struct broker *broker, pid_t pid)
{
    AUTO(close) int dir = -1;
    TRY(scope_open_process(&broker->scope, pid, &dir));
    if (broker->arguments->restricted)
        TRY(procfs_check_readable(dir, pid, broker->arguments->owner));
    bool by_thread = !broker->scope.per_cpu && !broker->detached;
    if (by_thread)
        TRY(attach_threads(broker, EVENT_SAMPLES, dir));
    /* It may have run a setuid program between the check and the events: adopting checks again. */
    tracker_adopt(broker->tracker, pid);
    return by_thread && broker->drainer.holders ? attach_threads(broker, EVENT_SWITCHES, dir)
                                                : NULL;
}

struct error *broker_attach(struct broker *broker)
{
    const struct scope *scope = &broker->scope;
    if (scope->per_cpu)
        TRY(events_attach_cpus(broker->events, EVENT_SAMPLES, scope->cgroup.directory));
    /* With events for each CPU, only processes that turn out to run are looked at. */
    return scope->per_cpu && !scope->named.count ? NULL : broker_find_processes(broker);
}

struct error *broker_find_processes(struct broker *broker)
{
    const struct scope *scope = &broker->scope;
    pid_list pids = { 0 };
    scope_processes(scope, &pids);
    AUTO(free) pid_t *owned = pids.items;
    AUTO(error_free) struct error *first_failure = NULL;
    ARRAY_EACH (pid, &pids) {
        if (tracker_find(broker->tracker, *pid) || *pid == getpid() || *pid == broker->worker)
            continue;
        AUTO(error_free) struct error *err = attach_process(broker, *pid);
        bool passable = err && (err->kind == ERROR_NOT_FOUND ||
                                (err->kind == ERROR_DENIED && !scope->named.count));
        if (err && !passable)
            return take(&err);
        if (err && err->kind == ERROR_DENIED)
            queue_note(broker->queue, "%s",
                       deny_list_is_empty(&scope->deny)
                           ? "Other users' processes were left out; run as root for them."
                           : DENIED_NOTE);
        if (!first_failure)
            first_failure = take(&err);
    }
    bool running = broker->worker_ready || broker->tracker->admitted_count;
    return running ? NULL : take(&first_failure);
}

static struct error *attach_to_known(struct broker *broker, enum event_role role)
{
    if (broker->scope.per_cpu)
        return events_attach_cpus(broker->events, role, broker->scope.cgroup.directory);
    MAP_EACH (entry, &broker->tracker->processes) {
        const struct tracked_process *process = entry->value.pointer;
        struct process_facts facts;
        AUTO(close)
        int dir = process->admitted ? tracked_open_proc(process, process->pid, &facts) : -1;
        /* While no event watched, it may have become a process that the job's owner may not read.
         */
        bool check = dir >= 0 && broker->detached && broker->arguments->restricted;
        AUTO(error_free)
        struct error *refusal =
            check ? procfs_check_readable(dir, process->pid, broker->arguments->owner) : NULL;
        if (dir >= 0 && !refusal)
            TRY(attach_threads(broker, role, dir));
    }
    return NULL;
}

struct error *broker_reattach(struct broker *broker)
{
    /* Children forked since the last drain must be known. */
    drainer_drain(&broker->drainer);
    size_t old_count = broker->events->open.count;
    /* A command that has yet to start keeps waiting for its exec. */
    broker->plan.from_exec &= !broker->tracker->last_birth_ns;
    TRY(attach_to_known(broker, EVENT_SAMPLES));
    if (broker->drainer.holders)
        TRY(attach_to_known(broker, EVENT_SWITCHES));
    events_retire(broker->events, old_count);
    broker->detached = false;
    return NULL;
}

void broker_detach(struct broker *broker)
{
    events_retire(broker->events, broker->events->open.count);
    broker->detached = true;
    drainer_drain(&broker->drainer);
}

struct error *broker_set_period(struct broker *broker, uint64_t period_ns)
{
    struct event_source *clock = broker->plan.sources;
    if (broker->kind != &cpu_kind)
        return NULL;
    broker->plan.period_ns = clock->period = period_ns;
    /* After PERF_EVENT_IOC_PERIOD, a clock's samples would go on giving the old period. */
    return broker_reattach(broker);
}

/* A holder that is sampled as it goes back to sleep would wake itself for ever. */
static bool would_wake_itself(const struct broker *broker)
{
    if (!broker->plan.samples_holders || !broker->scope.per_cpu)
        return false;
    bool within = !broker->scope.cgroup.directory;
    pid_list pids = { 0 };
    if (!within)
        cgroup_processes(&broker->scope.cgroup, &pids);
    ARRAY_EACH (pid, &pids)
        within |= *pid == getpid();
    free(pids.items);
    return within;
}

static struct error *attach_for_holders(struct broker *broker)
{
    broker->events->held = !would_wake_itself(broker);
    if (!broker->events->held)
        return error_new(ERROR_UNSUPPORTED, "the collector is within the target; try attach=task");
    if (broker->detached)
        return NULL;
    if (broker->plan.bursty)
        TRY(broker_reattach(broker));
    return attach_to_known(broker, EVENT_SWITCHES);
}

void broker_hold(struct broker *broker)
{
    if (broker->drainer.holders)
        return;
    /* Children forked since the last drain have inherited no switch events, so must be known. */
    drainer_drain(&broker->drainer);
    AUTO(error_free) struct error *err = attach_for_holders(broker);
    broker->drainer.holders =
        holders_start(broker->events, broker->board, &broker->tracker->admitted, broker->wake);

    struct holder_census census = holders_census(broker->drainer.holders);
    const char *effect = "deep stacks may be cut short and language frames missed";
    if (err)
        queue_note(broker->queue, "Some threads cannot be held, so %s: %s.", effect, err->message);
    if (census.isolated)
        queue_note(broker->queue, "Nothing is held on the %zu isolated CPUs, so there %s.",
                   census.isolated, effect);
    if (census.unreachable)
        queue_note(broker->queue, "The collector's cpuset lacks %zu CPUs, so there %s.",
                   census.unreachable, effect);
    if (census.ordinary)
        queue_note(broker->queue,
                   "The collector may not use real-time priority (CAP_SYS_NICE), so %s.", effect);
}
