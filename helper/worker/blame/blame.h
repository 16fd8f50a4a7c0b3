/* kind=lock and kind=offwake: each wait's stack goes on with the stack of whoever caused the wait.
 * This takes the kept samples and their charges in place of the tally, and feeds the tally. */
#pragma once

#include "ipc/hold_slots.h"
#include "worker/tally.h"

struct blame;

/* NULL for any other kind. */
struct blame *blame_new(const struct request *request, struct tally *tally,
                        struct hold_slots *hold_slots);

/* A sample that has been walked, with its stack, which this may change. */
void blame_add_sample(struct blame *blame, const struct walk *walk, struct composed *stack);

/* One that is SAMPLE_ANONYMOUS. */
void blame_add_anonymous(struct blame *blame, const struct sample *sample);

void blame_charge(struct blame *blame, const struct feed_charge *charge);
void blame_discard(struct blame *blame, uint32_t kept);

/* Call it before each tally_advance(). */
void blame_advance(struct blame *blame, uint64_t time_ns);

/* Gives the tally all that is left, and writes notes. */
void blame_finish(struct blame *blame, uint64_t end_ns);
