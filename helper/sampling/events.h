/* A job's perf events, and the rings that they write to. */
#pragma once

#include "request/request.h"
#include "sampling/ring.h"

struct event_plan {
    uint64_t period_ns;
    enum request_stacks stacks;
    bool kernel_frames;
    bool inherit;   /* by new threads and children */
    bool from_exec; /* count from the next exec */
};

enum event_role {
    EVENT_SAMPLES,
    EVENT_SWITCHES, /* tell whether a held thread stayed off the CPUs */
};

struct event {
    int fd;
    enum event_role role;
};

struct events {
    struct event_plan plan;
    /* False if the kernel lets us sample only user mode although the plan wants more. */
    bool kernel_allowed;
    unsigned kernel_depth_limit;
    bool reads_lost;
    struct ring *rings;
    size_t ring_count;
    ARRAY(struct event) open;
    struct event_totals {
        uint64_t counted, lost;
    } of_closed;
};

/* The ring size that suits a rate, before any limit on locked memory. */
size_t events_ring_bytes(uint64_t period_ns, size_t cpu_count);

/* Raises the limit on open files as far as allowed, and says how many threads can then have
 * events of their own. */
size_t events_task_limit(size_t cpu_count);

/* Maps the rings: smaller than events_ring_bytes() if locked memory is short. */
struct error *events_new(const struct event_plan *plan, const cpu_list *cpus, struct events **out);
void events_free(struct events *events);
DEFINE_AUTO(events_free, struct events *)

/* On every CPU, or on none. A thread that has gone is ERROR_NOT_FOUND. */
struct error *events_attach_thread(struct events *events, enum event_role role, pid_t tid);

/* Takes back the last events_attach_thread(). */
void events_undo_attach(struct events *events);

/* For everything that runs in the cgroup at that directory, or on the machine if it is NULL. */
struct error *events_attach_cpus(struct events *events, enum event_role role, const char *cgroup);

/* Closes the events whose threads have exited and left no heirs. */
void events_close_finished(struct events *events);

void events_disable(struct events *events);

/* What the sampling events have counted, and the records that they could not write (0 before
 * Linux 6.0). */
struct event_totals events_totals(const struct events *events);
