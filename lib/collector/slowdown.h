/* How a profile says that a budget divided its sampling rate. */
#pragma once

#include "base/memory.h"

#include <inttypes.h>

/* The caller frees it. */
static inline char *slowdown_note(uint64_t slowdown)
{
    return xasprintf("To keep to its budget, the job at times sampled at only 1/%" PRIu64
                     " of its rate. Those samples weigh that much more, so the totals hold.",
                     slowdown);
}
