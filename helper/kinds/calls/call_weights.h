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
struct books {
    struct drainer *drainer;
    struct map accounts;
    ARRAY(struct witness) exact; /* that stand for themselves alone */
    uint64_t calls, stacks, weight, unsampled_weight;
};

/* Once for every call. */
void books_count(struct books *books, const struct sample *sample, struct ended_call call);

/* Before or after that, for a call with a stack; the worker is then to have the sample. */
void books_witness(struct books *books, const struct taken *taken, struct ended_call call);

/* Charges what is due. Call it after each drain. */
void books_settle(struct books *books);

/* Charges the rest, and notes how much of the graph is an estimate. */
void books_close(struct books *books);

void books_release(struct books *books);
