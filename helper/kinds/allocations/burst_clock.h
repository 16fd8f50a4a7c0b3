/* How much CPU time each thread would have taken for its work in a burst, had no probe slowed it.
 *
 * A probe can cost ten times the work between two calls, so its cost cannot be taken off the
 * burst's length: the error would exceed the rest. The gaps between probes are timed one by one
 * instead, and one that a switch or a timer has disturbed counts as the mean of the others. */
#pragma once

#include "base/map.h"

#include <sys/types.h>

struct timed_thread {
    pid_t pid;
    uint64_t slowed_ns; /* what the probes have cost it */
    double unslowed_ns; /* set by burst_clock_end() */
    double times;       /* for the caller */

    bool running, in_probe;
    uint64_t last_ns;
    struct {
        uint64_t ran_ns, cost_ns;
        unsigned disturbances;
    } gap;
    struct {
        double ns, count;
    } clean, brief, lengthy; /* the last two were disturbed */
};

/* Set the first two, and leave the rest zero. */
struct burst_clock {
    uint64_t from_ns;
    uint64_t disturbance_ns; /* about what a switch or a timer's interrupt takes */
    struct map threads;      /* by tid */
};

struct moment {
    pid_t pid, tid;
    uint64_t time_ns;
};

/* A probe is about to copy the thread's stack. */
void burst_clock_stop(struct burst_clock *clock, struct moment at);

/* A probe has written its last record. `cost_ns` is from there to the first record of a probe on
 * the very next instruction. */
void burst_clock_resume(struct burst_clock *clock, struct moment at, uint64_t cost_ns);

/* A switch, or a timer's sample. */
void burst_clock_disturb(struct burst_clock *clock, struct moment at, bool was_running,
                         bool is_running);

void burst_clock_end(struct burst_clock *clock, uint64_t until_ns);
void burst_clock_release(struct burst_clock *clock);
