/* The names that Python's threading module gives to threads. Before 3.14 the kernel is not told
 * them, and it keeps only 15 bytes. */
#pragma once

#include "process/walk.h"
#include "runtimes/python/build.h"
#include "runtimes/python/objects.h"

enum {
    PYTHON_NAMED_THREADS = 256
};

struct python_thread_names {
    /* For capture(). */
    _Atomic uint64_t bootstrap_code;
    struct python_key attribute;
    /* For the samples that have no capture. */
    struct {
        pid_t tid;
        char name[WALK_THREAD_NAME_BYTES];
    } latest[PYTHON_NAMED_THREADS];
};

void python_thread_names_init(struct python_thread_names *names);

/* Fills in the name of the thread whose outermost frame that is, or leaves it alone. */
void python_thread_name_capture(struct python_thread_names *names, const struct python_build *build,
                                struct remote *memory, uint64_t frame,
                                char out[WALK_THREAD_NAME_BYTES]);

/* Names the walk's thread. `captured` may be empty. */
void python_thread_name_apply(struct python_thread_names *names, struct walk *walk,
                              const char *captured);
