/* What probes cost on this machine, measured on an empty function in a file of our own. */
#pragma once

#include "perf/uprobes.h"

/* As in struct latency. */
struct probe_cost {
    uint64_t cost_ns, noise_ns, overhead_ns;
};

/* `costs` is indexed like flow_stubs. */
struct error *calibration_run(struct uprobes *uprobes, struct probe_cost costs[2]);
