#include "collector_calls.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static bool is_member(const struct monitor *monitor, pid_t tid)
{
    AUTO(free) char *name = xasprintf("task/%d", tid);
    for (size_t i = 0; i < MEMBER_COUNT; i++)
        if (monitor->members[i] && faccessat(monitor->member_dirs[i], name, F_OK, AT_EACCESS) == 0)
            return true;
    return false;
}

struct error *collector_schedule(struct exchange *exchange)
{
    const struct monitor_call *call = exchange->call;
    if (!is_member(exchange->monitor, call->tid))
        return exchange_refuse();
    cpu_set_t cpus[8] = { 0 }; /* as many as the kernel allows */
    CPU_SET_S((size_t)call->schedule.cpu, sizeof(cpus), cpus);
    int niceness = MAX(call->schedule.niceness, MONITOR_LEAST_NICENESS);
    /* The sampler waits for our answers, so we need its priority. */
    if (call->schedule.sets_niceness && call->tid == exchange->monitor->members[MEMBER_SAMPLER])
        setpriority(PRIO_PROCESS, 0, niceness);
    if ((call->schedule.sets_niceness && setpriority(PRIO_PROCESS, call->tid, niceness) < 0) ||
        (call->schedule.cpu >= 0 && sched_setaffinity(call->tid, sizeof(cpus), cpus) < 0) ||
        (call->schedule.realtime &&
         sched_setscheduler(call->tid, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }) <
             0))
        return error_errno("cannot change how thread %d is scheduled", call->tid);
    return NULL;
}

struct error *collector_kill_worker(struct exchange *exchange)
{
    syscall(SYS_pidfd_send_signal, exchange->monitor->member_dirs[MEMBER_WORKER], SIGKILL, NULL, 0);
    return NULL;
}
