/* Measures what a collector uses, and acts on what its budget (budget.h) decides. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct sampler;

/* Reviews the sampler's budget if that is due, and acts on it. */
struct error *sampler_keep_budget(struct sampler *sampler, uint64_t now_ns);

/* The CPUs' worth of time that the collector may use, as of the last review; or INFINITY. */
double sampler_cpu_limit(const struct sampler *sampler);

/* The CPU time of the calling thread, and of the monitor, which works for it. */
uint64_t sampler_cpu_ns(void);

uint64_t sampler_worker_cpu_ns(const struct sampler *sampler);

/* For a kind that estimates: it now takes about one in so many of its events, or all for 1. The
 * job's slowdown shows that, or the budget's own if that is more. */
void sampler_report_slowdown(struct sampler *sampler, double one_in);
