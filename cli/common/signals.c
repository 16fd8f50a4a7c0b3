#include "common/signals.h"

static sigset_t inherited_mask;

struct error *signals_open(int *fd)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGCHLD);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    /* Were it ignored, children would leave no status. */
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set, &inherited_mask);
    *fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return *fd < 0 ? error_errno("cannot watch for signals") : NULL;
}

bool signals_next_stop(int fd, struct signalfd_siginfo *signal)
{
    while (read(fd, signal, sizeof(*signal)) == sizeof(*signal))
        if (signal->ssi_signo != SIGCHLD)
            return true;
    return false;
}

void signals_restore(void)
{
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}
