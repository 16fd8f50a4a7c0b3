#include "perf/scheduling.h"

#include "monitor/client.h"

static bool ask(const struct monitor_call *call)
{
    AUTO(error_free) struct error *err = monitor_call(call, NULL, NULL);
    return !err;
}

bool scheduling_set_niceness(pid_t tid, int niceness)
{
    return ask(&(struct monitor_call){ MONITOR_SCHEDULE, .tid = tid,
                                       .schedule = { -1, niceness, .sets_niceness = true } });
}

bool scheduling_pin(pid_t tid, int cpu, bool realtime)
{
    return ask(&(struct monitor_call){ MONITOR_SCHEDULE, .tid = tid,
                                       .schedule = { cpu, .realtime = realtime } });
}
