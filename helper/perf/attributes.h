/* From a source to perf_event_open(), and from its refusals to words. */
#pragma once

#include "perf/cpus.h"
#include "perf/source.h"

/* What this kernel lets the collector have. */
struct allowances {
    bool kernel_mode;
    bool reads_lost;
    unsigned kernel_depth;
};

struct allowances allowances_probe(void);

/* An event that takes no samples, and whose records are laid out like all others. */
struct perf_event_attr attributes_silent(void);

struct perf_event_attr attributes_of(const struct event_source *source,
                                     const struct event_plan *plan,
                                     const struct allowances *allowed);

int attributes_open(struct perf_event_attr *attr, int subject, int cpu, unsigned long flags);

/* For that CPU's own counters. Unless told, the kernel takes those of one kind of core, and the
 * event then counts nothing on the others. */
struct perf_event_attr attributes_for_cpu(struct perf_event_attr attr, const struct cpu *cpu);

/* Tries the source on ourselves, never enabled, so as to refuse a job that cannot have it. */
struct error *attributes_check(const struct event_source *source, const struct event_plan *plan);

/* For the errno of a failure to sample `what`. */
struct error *attributes_explain(const char *what);
