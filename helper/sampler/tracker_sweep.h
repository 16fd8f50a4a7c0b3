/* Catches up with what no record told: processes that have gone, and records that were lost. */
#pragma once

#include "sampler/tracker.h"

/* Forgets what has gone. Every record up to `drained_ns` has been handled. */
void tracker_sweep(struct tracker *tracker, uint64_t drained_ns);

/* For a time without events: the process may have changed, so it is checked and told anew before
 * its next sample. */
void tracker_doubt(struct tracker *tracker, pid_t pid);
