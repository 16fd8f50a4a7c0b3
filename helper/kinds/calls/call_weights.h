/* Divides what calls weigh among their stacks, so that the total is exact though few have a stack.
 *
 * Calls are sorted into accounts by process, reason, caller and size. What an account is owed is
 * shared among the stacks that were taken of it, in proportion to their own weights. So a rare
 * heavy call is never laid on the stack of a frequent light one: with no stack of its like, it goes
 * to FRAME_STACKLESS. */
#pragma once

#include "sampler/drainer.h"

/* One call that has ended. */
struct ended_call {
    uint64_t weight;
    enum charge_reason reason;
    uint32_t caller; /* any number that tells call sites apart, or 0 */
};

struct witness {
    uint32_t kept;
    enum charge_reason reason;
    uint64_t time_ns, weight;
};

/* Set `drainer`, and leave the rest zero. */
struct call_weights {
    struct drainer *drainer;
    struct map accounts;
    ARRAY(struct witness) exact; /* that stand for themselves alone */
    bool in_bursts;              /* a call then counts only by call_weights_repeat() */
    uint64_t calls, stacks, weight, unsampled_weight;
};

/* Once for every call. */
void call_weights_count(struct call_weights *call_weights, const struct sample *sample,
                        struct ended_call call);

/* Before or after that, for a call with a stack; the worker is then to have the sample. */
void call_weights_witness(struct call_weights *call_weights, const struct taken *taken,
                          struct ended_call call);

/* As in struct call_bursts_setup. */
void call_weights_repeat(struct call_weights *call_weights, double times);
void call_weights_reset(struct call_weights *call_weights, bool in_bursts);

/* Charges what is due. Call it after each drain. */
void call_weights_settle(struct call_weights *call_weights);

/* Charges the rest, and notes how much of the graph is an estimate. */
void call_weights_close(struct call_weights *call_weights);

void call_weights_release(struct call_weights *call_weights);
