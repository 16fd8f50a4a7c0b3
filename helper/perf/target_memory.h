/* Targets' memory, opened ahead so that a holder can read it without asking the monitor.
 *
 * /proc/PID/mem reads on through guard pages, files and devices. So each process also has a list of
 * where such mappings begin, at which the read of a stack ends. */
#pragma once

#include "base/map.h"

#include <pthread.h>
#include <sys/types.h>

/* Set `lock` to PTHREAD_RWLOCK_INITIALIZER. Only the sampler's first thread changes it. */
struct target_memory {
    pthread_rwlock_t lock;
    struct map by_pid;
};

void target_memory_release(struct target_memory *all);

/* Whether it is not open yet, or its mappings are due to be read again. */
bool target_memory_is_stale(const struct target_memory *all, pid_t pid);

/* `dir` is the /proc directory of `tid`, a live thread of the process. */
void target_memory_open(struct target_memory *all, pid_t pid, int dir, pid_t tid);

void target_memory_forget(struct target_memory *all, pid_t pid);

/* For any thread. It never waits, and returns 0 if the process is not open. */
size_t target_memory_read(struct target_memory *all, pid_t pid, uint64_t address, void *out,
                          size_t size);

/* Likewise, up to the end of the stack that `sp` is in. */
size_t target_memory_read_stack(struct target_memory *all, pid_t pid, uint64_t sp, uint64_t address,
                                void *out, size_t size);
