/* A tracepoint's filter that lets a set of threads through. */
#pragma once

#include "targets/cgroup.h"

enum {
    /* The kernel tries each in turn, at every wake-up on the host. */
    TID_FILTER_RANGES = 16,
    TID_FILTER_EXCEPTIONS = 16,
};

/* Sorts `tids`, of which there is one at least. Where they make too many ranges, the threads
 * between the nearest ones pass too, but for the first of `unwanted`. So does every tid above
 * `above`, unless that is 0. The caller frees it. */
char *tid_filter_of(pid_list *tids, const pid_list *unwanted, pid_t above);
