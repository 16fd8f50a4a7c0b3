/* Chooses how many page faults one sample stands for: 1 for as long as the budget allows.
 *
 * The kernel could vary the period itself, but would start again from 1 at each burst. */
#pragma once

#include "kinds/overhead.h"

/* Set `overhead`, `since_ns`, and `period` to 1. */
struct fault_pace {
    struct overhead overhead;
    uint64_t period;
    uint64_t since_ns, faults;
    bool has_lost; /* set it when a ring has overflowed */
    bool was_sampled;
};

void fault_pace_spend(struct fault_pace *pace, uint64_t time_ns, uint64_t faults, uint64_t cost_ns);

/* Returns whether it has changed the period. `cost_ns` is that of one sample. */
bool fault_pace_keep(struct fault_pace *pace, uint64_t now, uint64_t cost_ns);
