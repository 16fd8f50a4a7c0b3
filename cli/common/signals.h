/* Signals as a descriptor, so that an interrupted recording ends in order and keeps what it has. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

/* Blocks SIGINT, SIGTERM, SIGHUP and SIGCHLD, and gives a descriptor that polls ready for them.
 * SIGHUP stays ignored under nohup. */
struct error *signals_open(int *fd);

/* Takes the next signal that asks us to stop, if there is one. Never blocks. */
bool signals_next_stop(int fd, struct signalfd_siginfo *signal);

/* Whether it is Ctrl-C or a hangup, which the whole foreground process group gets. timeout(1) and
 * its like signal twice, so only a second one of these means that a person has run out of patience.
 */
static inline bool signals_from_terminal(const struct signalfd_siginfo *signal)
{
    return signal->ssi_code == SI_KERNEL;
}

/* Undoes signals_open(): for a child before its exec, or once the waiting is over. */
void signals_restore(void);
