/* The command of `record --local -- COMMAND`: forked first, and held short of its exec until the
 * collector is watching it. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

struct launch {
    const char *program;
    pid_t pid;
    int gate; /* while it is held, else -1 */
    bool ended;
    int exit_status; /* once ended, as a shell reports it */
};

struct error *launch_hold(char **argv, struct launch *launch);

/* Lets it exec. If that fails it exits with 127 or 126, as under a shell. */
struct error *launch_release(struct launch *launch);

/* Never blocks. */
bool launch_has_ended(struct launch *launch);

/* Passes on a signal that was sent to us alone; those from the terminal have reached it already. */
void launch_forward(const struct launch *launch, const struct signalfd_siginfo *signal);

/* Waits for its end, passing signals on. If it is still held, it ends without having run. */
void launch_wait(struct launch *launch, int signals);
