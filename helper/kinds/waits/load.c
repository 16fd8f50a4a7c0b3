#include "kinds/waits/load.h"

#include "base/clock.h"
#include "kinds/overhead.h"
#include "kinds/waits/cpu_share.h"
#include "kinds/waits/thread_files.h"
#include "sampler/budget_control.h"

#include <math.h>
#include <sys/param.h>

enum {
    /* What following costs the sampler and the worker together. */
    SWITCH_NS = 25000,
    THREAD_SECOND_NS = 8000,

    /* With fewer, trying events costs less than measuring first. */
    MANY_THREADS = 128,
    MEASURE_MS = 50,
};

static uint64_t allowed(const struct waits *waits, size_t threads, bool pays_for_hold)
{
    const struct sampler *sampler = waits->sampler;
    bool held =
        pays_for_hold && waits->samples_switches && sampler->events && sampler->events->held;
    struct overhead overhead = { sampler->request->overhead, .slowdown = sampler->budget.slowdown };
    uint64_t for_target = overhead_allowed_ns(&overhead, NS_PER_SECOND) /
                          (overhead_stack_ns(held) + OVERHEAD_SWITCH_NS);
    /* A wake-up's sample costs as much again, but for its hold, which preempts the waker. */
    unsigned samples = waits->wakes ? 2 : 1;
    for_target /= held ? 1 : samples;
    if (sampler->request->overhead >= 1 && sampler_cpu_limit(sampler) == INFINITY)
        return for_target;
    double spare_ns = cpu_share_of(sampler, 2) * NS_PER_SECOND - (double)threads * THREAD_SECOND_NS;
    return MIN(for_target, (uint64_t)(MAX(spare_ns, 0) / SWITCH_NS / samples));
}

/* A thread that goes to sleep loses nothing by being held. Whichever thread wanted that CPU does,
 * and is preempted for it. Polling sees few holders and wakers, so their kinds tell the two apart.
 */
uint64_t load_allowed_switches(const struct waits *waits, size_t threads)
{
    return allowed(waits, threads, !waits->sampler->request->kind->other_side);
}

uint64_t load_allowed_preemptions(const struct waits *waits, size_t threads)
{
    return allowed(waits, threads, true);
}

typedef ARRAY(struct thread_files) thread_list;

static void list_threads(const struct scope *scope, thread_list *out)
{
    pid_list pids = { 0 }, tids = { 0 };
    scope_processes(scope, &pids);
    ARRAY_EACH (pid, &pids) {
        AUTO(close) int dir = -1;
        AUTO(error_free) struct error *err = procfs_open(*pid, &dir);
        tids.count = 0;
        if (!err)
            scope_threads(scope, dir, &tids);
        ARRAY_EACH (tid, &tids)
            *ARRAY_PUSH(out) = (struct thread_files){ *pid, .tid = *tid };
    }
    free(pids.items);
    free(tids.items);
}

/* 0 if it has gone. */
static uint64_t arrivals_of(struct thread_files *files)
{
    struct schedstat totals = { 0 };
    thread_files_schedstat(files, &totals);
    thread_files_close(files);
    return totals.arrivals;
}

struct waits_load load_measure(const struct scope *scope)
{
    thread_list threads = { 0 };
    list_threads(scope, &threads);
    AUTO(free) struct thread_files *owned = threads.items;
    struct waits_load load = { threads.count, 0 };
    if (threads.count < MANY_THREADS)
        return load;
    uint64_t before[MANY_THREADS], switches = 0, began_ns = clock_monotonic_ns();
    for (size_t i = 0; i < MANY_THREADS; i++)
        before[i] = arrivals_of(&threads.items[i * threads.count / MANY_THREADS]);
    usleep(MEASURE_MS * 1000);
    double seconds = (double)(clock_monotonic_ns() - began_ns) / NS_PER_SECOND;
    for (size_t i = 0; i < MANY_THREADS; i++) {
        uint64_t after = arrivals_of(&threads.items[i * threads.count / MANY_THREADS]);
        switches += after - MIN(before[i], after);
    }
    load.switches_a_second = (double)(switches * threads.count) / MANY_THREADS / seconds;
    return load;
}
