/* What the agent's one loop waits for. Times are on the monotonic clock. */
#pragma once

#include "base/memory.h"

#include <poll.h>
#include <stdint.h>

#define NEVER UINT64_MAX

struct wakeup {
    ARRAY(struct pollfd) fds;
    uint64_t at_ns;
};

static inline void wakeup_on(struct wakeup *wakeup, int fd, short events)
{
    *ARRAY_PUSH(&wakeup->fds) = (struct pollfd){ .fd = fd, .events = events };
}

static inline void wakeup_at(struct wakeup *wakeup, uint64_t at_ns)
{
    if (at_ns < wakeup->at_ns)
        wakeup->at_ns = at_ns;
}
