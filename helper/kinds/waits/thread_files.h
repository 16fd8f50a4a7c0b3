/* What /proc says of one thread, through descriptors that can be kept: opening costs five times as
 * much as reading. */
#pragma once

#include "base/cleanup.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum thread_file {
    THREAD_SCHEDSTAT,
    THREAD_STAT,
    THREAD_FILE_COUNT
};

/* Set `pid` and `tid`, and leave the rest zero. */
struct thread_files {
    pid_t pid, tid;
    int fd[THREAD_FILE_COUNT]; /* 0 unless open */
};

/* They open again when they are next read. */
void thread_files_close(struct thread_files *files);
DEFINE_AUTO_VALUE(thread_files_close, struct thread_files)

/* 'R' if it can run, 'X' if it has exited or gone, and otherwise a letter as ps shows it. */
char thread_files_state(struct thread_files *files);

/* The scheduler's totals. The first lags by up to a tick while the thread runs, and the second
 * grows only when it gets a CPU. */
struct schedstat {
    uint64_t ran_ns, queued_ns;
    uint64_t arrivals; /* on a CPU */
};

/* False if the thread has gone. */
bool thread_files_schedstat(struct thread_files *files, struct schedstat *out);
