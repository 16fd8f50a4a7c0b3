/* What the records of a system call's tracepoints cost on this machine. It varies tenfold with the
 * processor and the kernel's mitigations, so each job measures it on the sampler's own calls. */
#pragma once

#include "perf/source.h"

struct record_cost {
    uint64_t ns; /* of one record */
    int events[PLAN_MAX_SOURCES];
    size_t event_count;
};

/* For the plan's sources that take no stack. Their filters must let `call` pass, which is made with
 * a descriptor of -1. If it cannot be measured, the cost is OVERHEAD_RECORD_NS. */
void record_cost_measure(const struct event_plan *plan, long call, struct record_cost *cost);

/* Call it once the job has its own events: to close a tracepoint's last event takes long. */
void record_cost_close(struct record_cost *cost);
