/* Turns the hits of probes on an allocator into blocks that were allocated and freed, and keeps
 * them, in order with page faults, until it is known how many each stands for. */
#pragma once

#include "ipc/allocation.h"
#include "perf/uprobes.h"
#include "sampler/drainer.h"

/* Set `drainer`, and leave the rest zero. */
struct allocator_calls {
    struct drainer *drainer;
    bool pairs;      /* returns and frees are probed */
    struct map open; /* by tid: its latest call */
    ARRAY(struct feed_allocation) events;
};

/* Returns whether the worker is to have the sample, which is then kept. */
bool allocator_calls_hit(struct allocator_calls *calls, struct sample *sample,
                         struct uprobe_hit hit);

/* Keeps the sample, whose weight is the number of faults that it stands for. */
void allocator_calls_fault(struct allocator_calls *calls, struct sample *sample, uint64_t address);

/* Reads the blocks that were allocated from that time on. Call it while frees are still probed. */
void allocator_calls_take_fingerprints(struct allocator_calls *calls, uint64_t from_ns);

/* Says that hits are missing from that time on. */
void allocator_calls_interrupt(struct allocator_calls *calls, uint64_t time_ns);

void allocator_calls_forget_thread(struct allocator_calls *calls, pid_t tid);

/* Gives the worker the events from before that time. */
void allocator_calls_send(struct allocator_calls *calls, uint64_t before_ns);

void allocator_calls_release(struct allocator_calls *calls);
