/* Holding a sampled thread, to read what the sample lacks before it changes.
 *
 * A holder is a real-time thread pinned to a CPU and waiting on its ring. Its wake-up takes the CPU
 * from the sampled thread, which is not signalled, stopped or traced: it merely waits its turn, so
 * nothing is left to undo if the collector dies. The holder reads the rest of a deep stack itself,
 * and has the worker read language runtimes' heaps. */
#pragma once

#include "ipc/hold_slots.h"
#include "perf/events.h"
#include "perf/hold.h"
#include "perf/target_memory.h"

struct holders;

/* Only processes in `admitted` are read. `wake_fd` is an eventfd, signalled when holds or records
 * pile up. */
struct holders *holders_start(struct events *events, struct hold_slots *hold_slots,
                              const struct pid_set *admitted, struct target_memory *memory,
                              int wake_fd);

/* Whether a holder would read the memory of this sample's process. */
bool holders_want_memory(const struct holders *holders, const struct sample *sample);

/* The holds that are waiting can still be taken. */
void holders_stop(struct holders *holders);
void holders_free(struct holders *holders);

struct holder_counts {
    size_t realtime, ordinary, isolated, unreachable; /* numbers of CPUs */
};

struct holder_counts holders_count(const struct holders *holders);

/* Lets a thread of the worker run where and as the holder of that ring does. Returns minus errno.
 * The mailbox after the last ring's has no holder, so its thread may run anywhere. */
int holders_pin_partner(const struct holders *holders, size_t ring, pid_t tid);

/* Whether that ring's holder, or the worker, has yet to deal with the sample at `position`. */
bool holders_busy_with(struct holders *holders, size_t ring, uint64_t position);

/* The hold of that sample, which the caller now owns, or NULL. Earlier ones are dropped. */
struct hold *holders_take(struct holders *holders, size_t ring, uint64_t position);
