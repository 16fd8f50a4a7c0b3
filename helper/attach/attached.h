/* The process that `flamegraph-helper attach` is about. */
#pragma once

#include "os/procfs.h"

struct attached {
    int dir;  /* in /proc */
    int tmp;  /* its /tmp, as O_PATH */
    int maps; /* its /proc/PID/maps */
    struct process_facts facts;
};
