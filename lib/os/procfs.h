/* What /proc says of a process. A descriptor of its /proc directory stays with that process: once
 * it has gone, reads fail, even if another has taken its pid. */
#pragma once

#include "base/error.h"
#include "os/identity.h"

#include <stdint.h>

enum {
    COMM_BYTES = 16
};

struct process_facts {
    char comm[COMM_BYTES];
    pid_t pid;       /* that was opened */
    pid_t tgid;      /* differs from the pid that was opened if that is a thread's */
    pid_t inner_pid; /* in the innermost PID namespace */
    pid_t parent;
    struct identity user; /* effective */
    uid_t real_uid;
    uint64_t start_ticks; /* since boot; with the pid, this names one process */
    uint64_t stack_start; /* the first stack pointer; 0 unless we may trace it */
    unsigned threads;
    bool ended;       /* a zombie with no thread left */
    bool exiting;     /* it has let go of its memory and root, or is about to */
    bool before_exec; /* it has run no program since it was forked */
    bool kernel_thread;
};

/* The present, in the unit of `start_ticks`. */
uint64_t procfs_ticks_now(void);

/* A process that does not exist is ERROR_NOT_FOUND. */
struct error *procfs_open(pid_t pid, int *dir);
/* Likewise for one of its threads, unless `tid` is 0. */
struct error *procfs_open_thread(pid_t pid, pid_t tid, int *dir);

struct error *procfs_facts(int dir, struct process_facts *facts);

/* Fills in only the tgid, the parent, the inner pid and the users. Unlike the rest, it never waits
 * for a process that is stuck in an exec. */
struct error *procfs_status(int dir, struct process_facts *facts);

/* Several times cheaper, but it leaves out the tgid, the inner pid and the users. False if there is
 * no such process. */
bool procfs_stat(pid_t pid, struct process_facts *facts);

/* The rule for callers other than root: the process's memory must open under their own ids. */
struct error *procfs_check_readable(int dir, pid_t pid, struct identity who);
