/* Keeps what a job's events cost its target within overhead=.
 *
 * The costs of all threads are added up and held against the time that passes. So no thread, and no
 * chain of threads that wait for each other, is slowed by more than that share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a thread pays, at the upper end of what virtual machines were measured to take. */
enum {
    OVERHEAD_STACK_NS = 6000,       /* a sample with its stack */
    OVERHEAD_HELD_STACK_NS = 40000, /* the same, if the thread is held for it */
    OVERHEAD_RECORD_NS = 500,       /* a sample without a stack */
    OVERHEAD_DORMANT_ONE_IN = 10,   /* of that: a system call, while anybody traces system calls */
    OVERHEAD_SWITCH_NS = 2500,      /* each switch of a thread that has events of its own */
};

struct overhead {
    double share;      /* overhead=; 1 has no limit */
    unsigned slowdown; /* divides the share unless 0: keep it at the sampler's budget.slowdown */
    uint64_t paid_until_ns; /* when the costs so far will have been made up for */
    unsigned short random[3];
};

struct overhead overhead_of(double share);

static inline uint64_t overhead_stack_ns(bool held)
{
    return held ? OVERHEAD_HELD_STACK_NS : OVERHEAD_STACK_NS;
}

/* What may be spent in a span of time, which is a little less than the share because costs are only
 * estimates. It is the whole span or more if there is no limit. */
uint64_t overhead_allowed_ns(const struct overhead *overhead, uint64_t span_ns);

/* Enters a cost. Budget that was not used earlier is not saved up. */
void overhead_spend(struct overhead *overhead, uint64_t time_ns, uint64_t cost_ns);

/* Whether the costs are more than a second's budget ahead, so that taking every event must stop. */
bool overhead_is_exceeded(const struct overhead *overhead, uint64_t now_ns);

/* How long to stay away after a burst that cost so much. It is random, so that bursts cannot fall
 * into step with the target, and its mean is `least_ns` or what makes up for the cost. */
uint64_t overhead_pause_ns(struct overhead *overhead, uint64_t cost_ns, uint64_t least_ns);
