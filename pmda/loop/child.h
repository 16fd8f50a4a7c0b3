/* The agent's child processes, which the monitor starts. Each leads a process group, and none is
 * ever waited for. */
#pragma once

#include "base/error.h"
#include "loop/wakeup.h"
#include "monitor/protocol.h"

#include <signal.h>
#include <stdbool.h>

struct child {
    pid_t pid;
    /* It stays a zombie until released, so that its group's number is not given to another. */
    bool ended;
    siginfo_t ending;
    bool released;
    bool is_collector; /* for its owner to set */
    bool braked;
    uint64_t kill_at_ns;
    struct child *next;
};

/* The child's descriptors are `fds` as 0, 1 and 3, and the log as 2. -1 stands for none. */
struct error *child_spawn(enum monitor_program program, struct monitor_job job,
                          const char *const *words, const int fds[3], struct child **out);

/* Sends it SIGTERM. */
void child_stop(const struct child *child);

/* Kills it and all of its group. */
void child_kill(const struct child *child);

/* Gives it up, and allows it until `kill_at_ns`. Accepts NULL. */
void child_release(struct child *child, uint64_t kill_at_ns);

/* Has every collector that is still there at `kill_at_ns` killed, whoever waits for it. */
void children_brake_collectors(uint64_t kill_at_ns);

/* Notes which have ended; to be called after SIGCHLD. */
void children_notice_endings(void);

/* Buries the released ones that have ended, and kills the overdue. */
void children_tend(uint64_t now_ns, struct wakeup *wakeup);
