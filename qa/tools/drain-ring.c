/* drain-ring PID HZ SECONDS: the least that any collector can cost. It opens the collector's events
 * and rings, wakes as often, copies each sample out, and prints its CPU time for each in µs. */
#include "base/clock.h"
#include "calls.h"
#include "monitor/client.h"
#include "perf/events.h"

#include <sys/socket.h>

static uint64_t drain(struct events *events)
{
    static uint64_t copy[(sizeof(struct ring_sample) + SAMPLE_STACK_BYTES) / 8];
    uint64_t samples = 0;
    for (struct ring *ring = events->rings; ring < events->rings + events->ring_count; ring++) {
        uint64_t at = ring_tail(ring), head = ring_head(ring);
        for (struct ring_record record; ring_peek(ring, at, head, &record);
             at += record.header.size) {
            ring_prefetch_after(ring, &record, head);
            struct ring_sample taken;
            const struct event_facts *event = events_facts(events, record.by.event_id);
            if (record.header.type != PERF_RECORD_SAMPLE || !event ||
                !ring_read_sample(ring, &record, event->sample_type, &taken))
                continue;
            ring_copy_sample(ring, &taken, copy);
            samples++;
        }
        ring_release(ring, at);
    }
    return samples;
}

static struct error *start_monitor(void)
{
    int ends[2];
    pid_t sampler = getpid(),
          child = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0 ? -1 : fork();
    if (child == 0 && close(ends[0]) == 0)
        calls_serve(&(struct monitor){ &(struct policy){ .serve = calls_serve }, FROM_SAMPLER,
                                       .socket = ends[1], .members = { sampler },
                                       .member_dirs = { -1, -1, -1 } });
    return child < 0 ? error_errno("cannot start a monitor") : monitor_connect(ends[0]);
}

static struct error *run(pid_t pid, unsigned hz, double seconds)
{
    TRY(start_monitor());
    cpu_list cpus = { 0 };
    TRY(cpus_present(&cpus));
    AUTO(free) struct cpu *owned = cpus.items;
    struct event_plan plan = { .period_ns = NS_PER_SECOND / hz, .kernel_frames = true };
    plan_add(&plan, source_cpu_clock(plan.period_ns));
    AUTO(events_free) struct events *events = NULL;
    TRY(events_new(&plan, &cpus, &events));
    TRY(events_attach_thread(events, EVENT_SAMPLES, pid));

    struct timespec pause =
        clock_timespec(events->rings[0].size / SAMPLE_STACK_BYTES * plan.period_ns / 2);
    uint64_t end_ns = clock_monotonic_ns() + (uint64_t)(seconds * NS_PER_SECOND), samples = 0;
    uint64_t before_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    while (clock_monotonic_ns() < end_ns && nanosleep(&pause, NULL) == 0)
        samples += drain(events);
    if (!samples)
        return error_new(ERROR_FAILED, "no samples");
    printf("%.2f\n",
           (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns) / NS_PER_US / samples);
    return NULL;
}

int main(int argc, char **argv)
{
    AUTO(error_free)
    struct error *err = argc == 4 ? run(atoi(argv[1]), atoi(argv[2]), atof(argv[3]))
                                  : error_new(ERROR_USAGE, "usage: drain-ring PID HZ SECONDS");
    if (err)
        fprintf(stderr, "drain-ring: %s\n", err->message);
    return err != NULL;
}
