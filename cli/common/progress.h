/* A progress bar on standard error. Nothing is drawn unless that is a terminal. */
#pragma once

#include "base/cleanup.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PROGRESS_INTERVAL_MS = 100 /* how often it is worth drawing */
};

struct progress {
    double seconds; /* planned; 0 if open-ended */
    uint64_t start_ns;
    size_t hosts, failed_hosts; /* shown if there are any */
    bool enabled, visible;
};

struct progress progress_begin(double seconds);
void progress_draw(struct progress *progress, uint64_t samples);

/* Leaves the line empty, for other output. */
void progress_clear(struct progress *progress);
DEFINE_AUTO_VALUE(progress_clear, struct progress)
