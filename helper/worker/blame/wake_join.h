/* kind=offwake: gives each sleep the wake-up that ended it.
 *
 * Stacks, charges and wake-ups come in no strict order, so they are joined once a second. A sleep
 * whose wake-up was not sampled is divided among the wakers of other sleeps in the same place. */
#pragma once

#include "worker/blame/wait_causes.h"
#include "worker/blame/wake.h"

struct sleep;

/* Set `causes`, and leave the rest zero. */
struct wake_join {
    struct causes *causes;
    ARRAY(struct sleep *) sleeps;
    struct map by_kept;
    ARRAY(struct wake) wakes;
};

void wake_join_release(struct wake_join *join);

/* Both become users of the stacks that they are given. The sample is a kept one. */
void wake_join_add_sleep(struct wake_join *join, const struct sample *sample,
                         struct shared_stack *stack);
void wake_join_add_wake(struct wake_join *join, struct wake wake);

void wake_join_charge(struct wake_join *join, const struct feed_charge *charge);
void wake_join_discard(struct wake_join *join, uint32_t kept);

/* Outputs the time of the sleeps that have ended; and of the others too, if it `is_last`. */
void wake_join_flush(struct wake_join *join, uint64_t now, bool is_last);
