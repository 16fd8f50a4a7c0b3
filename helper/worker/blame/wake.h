/* One thread's wake-up, with the stack that caused it. */
#pragma once

#include "worker/blame/shared_stack.h"

enum {
    /* A thread can be woken while it is still leaving its CPU, and so before its own sample. */
    WAKE_EARLY_US = 100
};

struct wake {
    pid_t woken;
    uint64_t time_ns;
    uint64_t watched_ns; /* every wake-up of that thread has been told since then */
    struct shared_stack *waker;
    uint64_t waker_watched_ns; /* as in struct sample */
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
