/* How much CPU time the collector may spend on waits, and the pauses that keep it to that. */
#pragma once

#include "sampler/sampler.h"

/* Set `sampler`, and leave the rest zero. */
struct cpu_share {
    const struct sampler *sampler;
    uint64_t reviewed_ns, own_ns, workers_ns; /* CPU times at the last review */
    double workers_part;                      /* of each nanosecond that the sampler spends */
};

/* The part of one CPU that may be spent: overhead= of `cpus` CPUs, within the job's CPU budget. */
double cpu_share_of(const struct sampler *sampler, unsigned cpus);

/* Learns how much work the sampler's makes for the worker. Call it at each tick. */
void cpu_share_review(struct cpu_share *share, uint64_t now);

/* The pause after which the sampler's `cost_ns`, with the worker's, is `part` of the time. */
uint64_t cpu_share_pause_ns(const struct cpu_share *share, uint64_t cost_ns, double part);

/* An average of costs, in which one costly round, such as the first, does not count for long. */
uint64_t cpu_share_smooth(uint64_t average_ns, uint64_t cost_ns);
