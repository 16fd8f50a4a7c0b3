/* From a source to perf_event_open(), and from its refusals to words. */
#pragma once

#include "os/packet.h"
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

/* What events are put on. */
struct event_subject {
    pid_t tid;          /* 0 for the sampler's first thread, and -1 for every process */
    int cgroup;         /* with -1 above: a directory to limit that to, or -1 */
    const char *filter; /* of a tracepoint, or NULL */
    size_t ring_bytes;  /* if not 0, map that much of each before opening any other event */
};

/* Opens it on as many of the first `count` CPUs as it can in one call. Returns false with errno set
 * if that is none. A CPU numbered -1 is any. */
bool attributes_open_each(const struct perf_event_attr *attr, struct event_subject subject,
                          const int *cpus, size_t count, struct packet_fds *fds);

/* On the sampler's first thread. Returns -1 with errno set. */
int attributes_open_own(const struct perf_event_attr *attr);

/* For that CPU's own counters. Unless told, the kernel takes those of one kind of core, and the
 * event then counts nothing on the others. */
struct perf_event_attr attributes_for_cpu(struct perf_event_attr attr, const struct cpu *cpu);

/* Tries the source on ourselves, never enabled, so as to refuse a job that cannot have it. */
struct error *attributes_check(const struct event_source *source, const struct event_plan *plan);

/* For the errno of a failure to sample `what`. */
struct error *attributes_explain(const char *what);
