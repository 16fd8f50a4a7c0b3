/* The probes that the worker wants on allocators, as three tracepoints: one whose hits take stacks,
 * one for returns and frees, and one to time the first by. Nothing of tracefs is touched until the
 * first is asked for. */
#pragma once

#include "kinds/calls/calibration.h"
#include "sampler/sampler.h"

enum allocator_tracepoint {
    TRACE_ALLOCATIONS,
    TRACE_OTHERS,
    TRACE_FOLLOWERS,
    TRACE_COUNT
};

/* All zeros has none. */
struct allocator_probes {
    struct uprobes uprobes;
    struct probe_cost costs[2]; /* by whether the instruction is emulated */
    struct {
        double ns, gaps; /* a mean, and of how many */
    } in_target[2];
    bool has_begun, is_refused;
    size_t count;
    ARRAY(struct wanted_probe {
        int file;
        uint64_t offset;
        unsigned flags;
    }) wanted; /* and not yet defined */
    struct {
        bool is_defined;
        struct uprobe_event event;
        int kept; /* from uprobe_keep_registered(), or 0 */
    } tracepoints[TRACE_COUNT];
};

/* Answers a CALL_PROBE that names a file. */
int allocator_probes_want(struct allocator_probes *probes, struct sampler *sampler, uint32_t file,
                          uint64_t detail);

/* Defines those that are wanted. The job must have no event on any of them meanwhile. */
struct error *allocator_probes_define(struct allocator_probes *probes);

void allocator_probes_add_sources(const struct allocator_probes *probes, struct event_plan *plan,
                                  bool with_followers);

/* What a probe with those flags costs, but for copying a stack. */
uint64_t allocator_probes_cost_ns(const struct allocator_probes *probes, unsigned flags);

/* Enters the time from such a probe to its follower. The trial in our own process can be off by
 * more than the time between a busy program's calls. */
void allocator_probes_time(struct allocator_probes *probes, unsigned flags, uint64_t gap_ns);

void allocator_probes_release(struct allocator_probes *probes);
