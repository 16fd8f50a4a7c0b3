#pragma once

#include <stdint.h>

/* How far a profile can be trusted. All are numbers of samples. */
struct quality {
    uint64_t samples;   /* in the profile */
    uint64_t lost;      /* taken but dropped, or withheld by the kernel's throttling */
    uint64_t truncated; /* in the profile, with a stack that does not reach its root */
    uint64_t unnamed;   /* in the profile, with at least one frame that has no name */
    uint64_t late;      /* in the profile, without language frames: the thread had moved on */
};
