/* A VM's threads, and the monitors and locks that they wait for. In a struct wait, a thread is
 * known by its number in Java, which a virtual thread has too. */
#pragma once

#include "runtimes/hotspot/objects.h"

/* Thread.threadStatus has JVMTI's bits. */
enum {
    JAVA_STATUS_TIMED = 0x20,
    JAVA_STATUS_SLEEPING = 0x40,
    JAVA_STATUS_PARKED = 0x200,
    JAVA_STATUS_BLOCKED = 0x400,
};

/* Set `objects`, and leave the rest zero. */
struct java_threads {
    struct objects *objects;
    ARRAY(uint64_t) all; /* each a JavaThread */
    struct map of_tid;   /* in the process's own namespace */
    /* Optional: the virtual thread without a carrier that has locked an object, or 0. */
    uint64_t (*find_parked_holder)(void *context, uint64_t object);
    void *context;
};

void java_threads_release(struct java_threads *threads);

/* A member of JavaThread or of Thread, as members move between the two. */
struct vm_field java_thread_member(const struct vm *vm, const char *name);

/* Lists them anew. */
void java_threads_read(struct java_threads *threads);

/* The Thread that a JavaThread is running, which is a virtual one if it carries one. */
uint64_t java_threads_object(const struct java_threads *threads, uint64_t java_thread);

/* As explain() of struct runtime_waits. */
void java_threads_explain(const struct java_threads *threads, pid_t inner_tid, struct wait *out);

/* For a Thread that is parked. Says nothing if it has no blocker. */
void java_threads_explain_parking(const struct java_threads *threads, uint64_t thread,
                                  struct wait *out);

/* For one that waits on an ObjectMonitor: to enter it, or else to be notified. */
void java_threads_explain_monitor(const struct java_threads *threads, uint64_t monitor, bool enters,
                                  struct wait *out);
