/* The unprivileged half of a collector. It turns the sampler's feed into named stacks, and is the
 * only part that parses a target's files and memory. */
#pragma once

#include "worker/setup.h"

/* Call it in a fresh child of the sampler. It exits with 0 once it has written the job's last
 * message, be that FINISHED or FAILED. */
__attribute__((noreturn)) void worker_run(const struct worker_setup *setup);
