#include "kinds/calls/record_cost.h"

#include "base/clock.h"
#include "kinds/overhead.h"
#include "perf/attributes.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    ROUNDS = 5,
    CALLS = 16,
    RING_PAGES = 1 + 1,
};

/* Of the quickest round, since an interruption only ever adds. */
static uint64_t call_ns(long call)
{
    uint64_t least_ns = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t began_ns = clock_monotonic_ns();
        for (int i = 0; i < CALLS; i++)
            syscall(call, -1, NULL, 0);
        least_ns = MIN(least_ns, clock_monotonic_ns() - began_ns);
    }
    return least_ns / CALLS;
}

void record_cost_measure(const struct event_plan *plan, long call, struct record_cost *cost)
{
    *cost = (struct record_cost){ .ns = OVERHEAD_RECORD_NS };
    struct allowances allowed = allowances_probe();
    size_t ring_bytes = RING_PAGES * (size_t)getpagesize();
    void *rings[PLAN_MAX_SOURCES] = { 0 };
    uint64_t alone_ns = call_ns(call);
    for (const struct event_source *source = plan->sources;
         source < plan->sources + plan->source_count; source++) {
        struct perf_event_attr attr = attributes_of(source, plan, &allowed);
        attr.disabled = attr.inherit = attr.enable_on_exec = 0;
        struct packet_fds fds;
        if (source->stack ||
            !attributes_open_each(&attr,
                                  (struct event_subject){ .cgroup = -1, .filter = source->filter },
                                  (int[]){ -1 }, 1, &fds))
            continue;
        int fd = fds.items[0];
        /* The kernel overwrites a read-only ring, so no record is skipped. */
        rings[cost->event_count] = mmap(NULL, ring_bytes, PROT_READ, MAP_SHARED, fd, 0);
        cost->events[cost->event_count++] = fd;
    }
    uint64_t traced_ns = call_ns(call);
    for (size_t i = 0; i < cost->event_count; i++) {
        ioctl(cost->events[i], PERF_EVENT_IOC_DISABLE, 0);
        if (rings[i] != MAP_FAILED)
            munmap(rings[i], ring_bytes);
    }
    if (cost->event_count && traced_ns > alone_ns)
        cost->ns = MAX(cost->ns, (traced_ns - alone_ns) / cost->event_count);
}

void record_cost_close(struct record_cost *cost)
{
    while (cost->event_count)
        close(cost->events[--cost->event_count]);
}
