/* The host's use of its CPUs over time, from the kernel.all.cpu metrics in archives. */
#pragma once

#include "archive/archives.h"
#include "history/window.h"

enum {
    CPU_USE_MAX_POINTS = 1440
};

/* Percentages of all CPUs, over equal parts of a window; NAN where nothing was logged. */
struct cpu_use {
    size_t count;
    double user[CPU_USE_MAX_POINTS], system[CPU_USE_MAX_POINTS];
};

/* Fills in all but `count`. A damaged archive gives what comes before the damage. */
void cpu_use_read(const struct archives *archives, struct window window, struct cpu_use *use);
