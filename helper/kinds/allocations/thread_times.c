#include "kinds/allocations/thread_times.h"

#include "kinds/waits/thread_files.h"

#include <sys/param.h>

uint64_t thread_times_take(struct thread_times *times, pid_t pid, pid_t tid)
{
    AUTO(thread_files_close) struct thread_files files = { .pid = pid, .tid = tid };
    struct schedstat now;
    if (!thread_files_schedstat(&files, &now))
        return 0;
    uint64_t before = MAX(map_number(&times->covered, tid), 1) - 1;
    map_set_number(&times->covered, tid, now.ran_ns + 1);
    return now.ran_ns - MIN(before, now.ran_ns);
}

uint64_t thread_times_take_all(struct thread_times *times, const struct sampler *sampler)
{
    uint64_t sum = 0;
    MAP_EACH (entry, &sampler->tracker->processes) {
        const struct tracked_process *process = entry->value.pointer;
        struct process_facts facts;
        AUTO(close)
        int dir = process->admitted ? tracked_open_proc(process, process->pid, &facts) : -1;
        pid_list tids = { 0 };
        if (dir >= 0)
            scope_threads(&sampler->scope, dir, &tids);
        ARRAY_EACH (tid, &tids)
            sum += thread_times_take(times, process->pid, *tid);
        free(tids.items);
    }
    return sum;
}
