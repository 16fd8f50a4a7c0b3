/* The part of a job's histogram that lies in a window, from the states that it went through. They
 * may come in any order, and more than once. */
#pragma once

#include "history/window.h"

/* All zeros is one that has seen nothing. */
struct latency_cut {
    struct latency_state {
        char *text;
        uint64_t time_ns;
    } before, last; /* the latest up to the window's start; and the first that covers its end */
};

void latency_cut_take(struct latency_cut *cut, struct window window, uint64_t time_ns,
                      const char *text);

/* Adds that part to the profile's histogram, with a note if it is of other times than the stacks.
 */
void latency_cut_add(const struct latency_cut *cut, struct window window, struct profile *profile);

void latency_cut_release(struct latency_cut *cut);
