/* The probes that the worker wants on allocators, as two tracepoints: one whose hits take stacks,
 * and one for returns and frees. Nothing of tracefs is touched until the first is asked for. */
#pragma once

#include "kinds/calls/calibration.h"
#include "sampler/sampler.h"

enum allocator_tracepoint {
    TRACE_ALLOCATIONS,
    TRACE_OTHERS,
    TRACE_COUNT
};

/* All zeros has none. */
struct allocator_probes {
    struct uprobes uprobes;
    struct probe_cost costs[2]; /* by whether the instruction is emulated */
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

/* Defines those that are wanted. The job must have no event on either tracepoint meanwhile. */
struct error *allocator_probes_define(struct allocator_probes *probes);

void allocator_probes_add_sources(const struct allocator_probes *probes, struct event_plan *plan);

void allocator_probes_release(struct allocator_probes *probes);
