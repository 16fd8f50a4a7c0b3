/* How all jobs share one budget. The agent gives each collector the same file in memory, as its
 * standard input. Each sampler writes its use there, and may have what the others leave, or else an
 * even share. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct allotment {
    uint64_t cpu_us_per_second, memory_bytes;
};

struct error *shared_budget_new(struct allotment total, int *fd);

/* Takes a line that no living process has, or returns -1. */
int shared_budget_claim_line(int fd);

/* Writes the use down, and returns what is allowed. A line counts for a few seconds. */
struct allotment shared_budget_settle(int fd, int line, struct allotment use, uint64_t now_ns);
