/* The priorities of a collector's threads, which only the monitor can raise. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Both return false with errno set. */
bool scheduling_set_niceness(pid_t tid, int niceness);
/* `cpu` is the one to keep to, or -1 to leave that as it is. */
bool scheduling_pin(pid_t tid, int cpu, bool realtime);
