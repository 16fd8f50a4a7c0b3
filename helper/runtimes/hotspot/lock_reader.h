/* Monitors and the locks of java.util.concurrent, for kind=lock. */
#pragma once

#include "runtimes/hotspot/threads.h"
#include "runtimes/lock_reader.h"

struct java_locks;

struct java_locks *java_locks_new(struct java_threads *threads);

/* As in struct lock_reader. */
void java_locks_prepare(struct java_locks *locks);
void java_locks_read_thread(struct java_locks *locks, const struct sample *sample,
                            struct remote *memory, struct thread_locks *out);
uint64_t java_locks_read_owner(const struct java_locks *locks, struct remote *memory, lock_id lock);
void java_locks_add_name(const struct java_locks *locks, lock_id lock, uint64_t class,
                         struct buffer *out);
