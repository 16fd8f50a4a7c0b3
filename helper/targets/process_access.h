/* What /proc shows of a target only to those who may trace it, through the monitor. */
#pragma once

#include "monitor/client.h"

/* How long a sampler waits for a process or a file system that has stopped answering. Meanwhile its
 * rings fill up. */
static inline struct monitor_patience sampler_patience(uint64_t subject)
{
    return (struct monitor_patience){ subject, .blocked_ms = 2000, .most_ms = 30000 };
}

/* Whether the job's owner may read it, and it is not on the deny list. */
struct error *process_check(pid_t pid);

/* Opens PROC_MEMORY or a like file of the thread `tid`, whose directory in /proc is `dir`. Returns
 * -1 with errno set. */
int process_open(int dir, pid_t tid, unsigned which);

/* Reads PROC_SYSCALL, PROC_IO or PROC_STACK as a string. Returns its length, or -1 with errno set.
 */
ssize_t process_read(pid_t pid, pid_t tid, unsigned which, char *out, size_t size);
