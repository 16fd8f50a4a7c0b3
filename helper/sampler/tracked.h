/* A process that the sampler follows, and safe ways back to it by its pid. */
#pragma once

#include "os/procfs.h"
#include "sampler/root.h"
#include "targets/container_names.h"

struct tracked_process {
    pid_t pid, inner_pid;
    uint64_t seen_ticks; /* a process of this pid that started later is another one */
    char comm[COMM_BYTES];
    struct identity user;
    struct root *root;
    char *cgroup;
    uint64_t cgroup_read_ns, cgroup_since_ns;
    struct container_name container;
    bool awaits_pod;       /* the job chooses pods, and it is not known to be in one of them */
    bool left_target;      /* it has moved out of the cgroup that the job profiles */
    uint64_t stack_start;  /* above it lie only arguments and environment; 0 if unknown */
    uint64_t examined_ns;  /* the fields above are no older than this */
    bool has_filled_stack; /* a sample's copy of it was cut short */
    bool admitted;
    bool is_outsider;          /* not admitted, and yet told: see tracker_outsiders.h */
    bool denied;               /* so not admitted, though its children may be */
    uint64_t cleared_ns;       /* it was not on the deny list at this time */
    bool told;                 /* the worker knows its mappings */
    uint64_t exit_ns, gone_ns; /* when its first thread exited; when it was found to have gone */
};

/* Opens its /proc directory, or that of one of its threads; -1 if it has gone. */
int tracked_open_proc(const struct tracked_process *process, pid_t tid,
                      struct process_facts *facts);

/* Likewise, for any thread that still runs: the first one may have exited. The facts are the
 * process's, but their `pid` is that thread's. */
int tracked_open_live_thread(const struct tracked_process *process, pid_t *tid,
                             struct process_facts *facts);

/* Its PROC_MEMORY, or another file that process_open() gives; or -1 with errno set. */
int tracked_open_file(const struct tracked_process *process, unsigned which,
                      struct process_facts *facts);

/* In its own PID namespace; 0 if the thread has gone. */
pid_t tracked_inner_tid(const struct tracked_process *process, pid_t tid);

bool tracked_has_gone(const struct tracked_process *process);
