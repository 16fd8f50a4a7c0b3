/* Which of a job's numbered records have been seen. All zeros is none. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

struct sequence_run {
    uint64_t first, last;
    uint64_t first_ns, last_ns; /* the times of those two records */
};

struct sequences {
    ARRAY(struct sequence_run) runs; /* ascending, with a gap between each two */
};

void sequences_release(struct sequences *sequences);

/* Returns false if it had been seen already. `number` is not 0. */
bool sequences_add(struct sequences *sequences, uint64_t number, uint64_t time_ns);

/* Adds them all, whether or not some had been seen. */
void sequences_add_run(struct sequences *sequences, struct sequence_run run);

bool sequences_have_any(const struct sequences *sequences, uint64_t first, uint64_t last);
