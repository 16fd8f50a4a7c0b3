/* What a blocked thread waits for, as far as its system call and the C library's locks tell. */
#pragma once

#include "runtimes/remote.h"
#include "runtimes/waits.h"

struct native_waiter {
    const struct sample *sample;
    const char *callers; /* the names of its innermost functions, one after another */
    struct remote *memory;
    /* Whether a thread has that number, in the namespace of this one. */
    bool (*is_thread)(const void *context, pid_t inner_tid);
    const void *context;
};

/* A lock's `what` is only its sort, such as "mutex". */
void native_wait_explain(const struct native_waiter *waiter, struct wait *out);
