#include "targets/placement.h"

#include "base/clock.h"
#include "base/file.h"
#include "monitor/client.h"

#include <inttypes.h>

enum {
    /* Past this many events, those per CPU are cheaper even though they sample the target's
     * neighbours in its cgroup: the kernel visits every event of a ring at each wake-up. */
    FEW_EVENTS = 1024,
    /* A thread's own events cost it about 2.5 us at each switch: 0.5% of a turn this long. */
    SHORT_TURN_US = 500,
    TURNS_TO_JUDGE_BY = 1000,
};

/* The kernel's rule for events that are not tied to a task. */
static bool may_sample_cpus(void)
{
    return file_read_number("/proc/sys/kernel/perf_event_paranoid", 2) <= 0 ||
           monitor_facts()->may_sample_cpus;
}

/* Of the target's threads, since they started. */
struct history {
    size_t threads;
    uint64_t ran_ns, turns;
};

static void add_history(const struct scope *scope, pid_t pid, struct history *history)
{
    AUTO(close) int dir = -1;
    AUTO(error_free) struct error *err = procfs_open(pid, &dir);
    pid_list tids = { 0 };
    if (!err)
        scope_threads(scope, dir, &tids);
    ARRAY_EACH (tid, &tids) {
        char name[32], text[80];
        uint64_t ran_ns, turns;
        snprintf(name, sizeof(name), "task/%d/schedstat", *tid);
        /* With more threads, their number decides. */
        if (history->threads++ < FEW_EVENTS && file_read_text(dir, name, text, sizeof(text)) &&
            sscanf(text, "%" SCNu64 " %*s %" SCNu64, &ran_ns, &turns) == 2) {
            history->ran_ns += ran_ns;
            history->turns += turns;
        }
    }
    free(tids.items);
}

static bool switches_often(const struct history *history)
{
    return history->turns >= TURNS_TO_JUDGE_BY &&
           history->ran_ns / history->turns < SHORT_TURN_US * NS_PER_US;
}

/* Neighbours would pay for a cgroup's events at each of their own switches into it. */
static bool has_to_itself(const struct cgroup *cgroup, const pid_list *pids)
{
    pid_list members = { 0 };
    cgroup_processes(cgroup, &members);
    free(members.items);
    return members.count == pids->count;
}

/* For a target that is not a cgroup in itself. */
static struct error *choose_for_processes(const struct request *request, bool allowed,
                                          size_t cpu_count, size_t task_limit, struct scope *scope)
{
    pid_list pids = { 0 };
    scope_processes(scope, &pids);
    AUTO(free) pid_t *owned = pids.items;
    if (!pids.count && scope->comm)
        return error_new(ERROR_NOT_FOUND,
                         "no such process: none is named %s; give a name as ps -e shows it",
                         scope->comm);
    if (!allowed || request->attach == ATTACH_TASK)
        return NULL;

    struct history history = { 0 };
    ARRAY_EACH (pid, &pids)
        add_history(scope, *pid, &history);
    bool needed = request->attach == ATTACH_CPU || history.threads > task_limit;
    bool crowded = history.threads * cpu_count > FEW_EVENTS;
    /* The other kinds keep to budgets of their own. */
    bool restless = request->kind == profile_kinds && !scope->only_tid && switches_often(&history);
    if (!needed && !crowded && !restless)
        return NULL;

    AUTO(cgroup_release) struct cgroup around = { 0 };
    AUTO(error_free) struct error *err = scope->comm ? NULL : cgroup_around(&pids, &around);
    scope->per_cpu = needed || (around.directory && !around.is_top &&
                                (crowded || has_to_itself(&around, &pids)));
    if (scope->per_cpu) {
        cgroup_release(&scope->cgroup);
        scope->cgroup = around;
        around = (struct cgroup){ 0 };
    }
    return NULL;
}

/* Samples are then told apart by pid or name, which says nothing of a cgroup. */
static struct error *choose_whole_cpus(struct scope *scope)
{
    if (scope->cgroup.directory && !scope->named.count)
        return error_new(ERROR_USAGE, "attach=host does not go with a whole cgroup, unit or "
                                      "container: give pid=, or leave attach= out");
    cgroup_release(&scope->cgroup);
    scope->per_cpu = true;
    return NULL;
}

struct error *placement_choose(const struct request *request,
                               const struct collector_arguments *arguments, size_t cpu_count,
                               size_t task_limit, struct scope *scope)
{
    /* An owner's job leans on the kernel, which ends a task's own events when it gains privilege.
     */
    bool allowed = !arguments->restricted && !arguments->from_exec && may_sample_cpus();
    bool whole_host = request_has(request, KEY_SCOPE) && !scope->cgroup.directory;
    bool unlimited = request->attach == ATTACH_HOST;
    if (!allowed && (whole_host || unlimited || request->attach == ATTACH_CPU))
        return error_new(ERROR_DENIED,
                         "no permission to sample whole CPUs, as %s asks: that takes root or "
                         "CAP_PERFMON, and a target that is already running",
                         whole_host  ? "scope=host"
                         : unlimited ? "attach=host"
                                     : "attach=cpu");
    if (unlimited)
        return choose_whole_cpus(scope);
    if (scope->named.count || (!scope->cgroup.directory && !whole_host))
        return choose_for_processes(request, allowed, cpu_count, task_limit, scope);

    scope->per_cpu =
        allowed && request->attach != ATTACH_TASK && (whole_host || scope->cgroup.limits_perf);
    if (request->attach == ATTACH_CPU && !scope->per_cpu)
        return error_new(ERROR_UNSUPPORTED,
                         "%s is not under the perf_event controller: leave out attach=cpu",
                         scope->cgroup.directory);
    return NULL;
}

bool placement_move_to_cpus(const struct request *request,
                            const struct collector_arguments *arguments, const pid_list *pids,
                            struct scope *scope)
{
    if (arguments->restricted || !may_sample_cpus() || request->attach == ATTACH_TASK ||
        !scope->named.count || scope->only_tid)
        return false;
    AUTO(cgroup_release) struct cgroup around = { 0 };
    AUTO(error_free) struct error *err = cgroup_around(pids, &around);
    if (!around.directory || around.is_top)
        return false;
    scope->per_cpu = true;
    cgroup_release(&scope->cgroup);
    scope->cgroup = around;
    around = (struct cgroup){ 0 };
    return true;
}
