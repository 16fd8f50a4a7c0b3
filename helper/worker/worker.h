/* The unprivileged half of a collector. It turns the sampler's feed into named stacks, and is the
 * only part that parses a target's files and memory. */
#pragma once

#include "collector/arguments.h"
#include "worker/setup.h"

struct error *worker_confine(void);

/* It exits with 0 once it has written the job's last message, be that FINISHED or FAILED. It
 * returns only if the sampler has no work for it. */
int worker_run(const struct collector_arguments *arguments);
