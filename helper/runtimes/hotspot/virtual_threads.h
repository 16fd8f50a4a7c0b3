/* The virtual threads that no carrier is running. The JDK keeps them in its thread containers, for
 * its own thread dumps, and their frames are in chunks on the heap. */
#pragma once

#include "runtimes/hotspot/continuation.h"
#include "runtimes/hotspot/places.h"
#include "runtimes/hotspot/threads.h"

/* Set the first three, and leave the rest zero. */
struct virtual_threads {
    struct java_threads *threads;
    const struct continuations *continuations; /* which have appeared */
    struct places *places;
    uint64_t thread_class, registry_class, root_class;
    bool knows_holders;
    struct map holders; /* by object */
};

/* Drops what it has learnt of who holds what. */
void virtual_threads_forget(struct virtual_threads *all);

/* As find_parked_holder() of struct java_threads. */
uint64_t virtual_threads_holder(struct virtual_threads *all, uint64_t object);

/* java_threads_read() must have been called just before. */
void virtual_threads_list(struct virtual_threads *all, struct task_reader *reader);
