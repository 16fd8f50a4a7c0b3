/* How long the loop waits for a call to the monitor that can block. */
#pragma once

#include "monitor/client.h"

static inline struct monitor_patience agent_patience(uint64_t subject)
{
    return (struct monitor_patience){ subject, .blocked_ms = 50, .most_ms = 2000 };
}
