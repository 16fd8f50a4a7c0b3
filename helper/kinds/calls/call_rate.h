/* How long the calls of a burst would have taken, had the events not slowed them.
 *
 * That is the burst's length less what its busiest thread paid. But if a thread does little else
 * than pay, a small error in the cost is a large one in the rest. For reads and writes the kernel's
 * own counts then tell how much faster that thread goes in the pauses. */
#pragma once

#include "base/map.h"
#include "ipc/feed.h"

/* Set the first three as needed, and leave the rest zero. */
struct call_rate {
    uint64_t least_cycle_ns; /* below which the time from one call to the next cannot be told */
    bool only_reads, only_writes;
    bool was_too_fast;  /* for `least_cycle_ns`, in some burst */
    struct map threads; /* of this burst */

    /* Of the thread that is compared. */
    pid_t pid, tid;
    unsigned misses;              /* bursts in a row in which it was idle and another was busy */
    uint64_t read_ns, read_calls; /* the kernel's count as the pause began */
    double in_bursts, in_pauses;  /* its calls in a nanosecond, summed with decay */
    double last_in_burst;
};

void call_rate_release(struct call_rate *rate);

void call_rate_spend(struct call_rate *rate, const struct sample *sample, uint64_t cost_ns);
void call_rate_count(struct call_rate *rate, const struct sample *sample, bool in_proc_io);

/* Call it once the events are closed. Returns a time above 0. */
double call_rate_end_burst(struct call_rate *rate, uint64_t length_ns);
void call_rate_end_pause(struct call_rate *rate);
