/* kind=cpu on a target that switches very often.
 *
 * At each switch the kernel stops and starts the clock's timer. So the clock is on only in short
 * bursts at random moments, and ticks that much faster in them. Its events stay open and keep their
 * phase, so a thread's chance of a sample is still in proportion to its CPU time. */
#pragma once

#include "kinds/overhead.h"
#include "sampler/sampler.h"

enum {
    CLOCK_BURSTS_WATCHED = 16
};

/* Set `sampler`, and leave the rest zero. */
struct clock_bursts {
    struct sampler *sampler;

    /* Since the last review: the samples' weight, and some of their threads. */
    uint64_t reviewed_ns, sampled_ns;
    struct switching_thread {
        pid_t pid, tid;
        uint64_t ran_ns, arrivals; /* 0 until they are first read */
    } watched[CLOCK_BURSTS_WATCHED];
    size_t watched_count;

    bool is_active, is_ruled_out;
    uint64_t since_ns, earlier_ns; /* how long it was active before */
    uint64_t on_since_ns;          /* 0 in a pause */
    uint64_t paid_until_ns, due_ns;
    unsigned short random[3];

    /* Sampling slows a burst, so the pauses are corrected by the processes' own clocks. */
    struct map process_ns; /* by pid */
    double seen_ns, true_ns;
    double pause_factor;
};

/* Gives the plan the clock that suits it now. */
void clock_bursts_plan(const struct clock_bursts *bursts);

/* Corrects the sample's weight. Returns whether it is of a burst. */
bool clock_bursts_sample(struct clock_bursts *bursts, const struct taken *taken);

/* For a kind's tick() and finish(). */
struct error *clock_bursts_tick(struct clock_bursts *bursts, uint64_t now, uint64_t *next_ns);
void clock_bursts_finish(const struct clock_bursts *bursts, uint64_t end_ns);

void clock_bursts_release(struct clock_bursts *bursts);
