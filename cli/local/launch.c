#include "local/launch.h"

#include "common/signals.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128,
};

__attribute__((noreturn)) static void run_when_released(char **argv, int gate)
{
    char go;
    if (read(gate, &go, 1) != 1)
        _exit(EXIT_FAILURE);
    signals_restore();
    execvp(argv[0], argv);
    int cause = errno;
    send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

struct error *launch_hold(char **argv, struct launch *launch)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("cannot start %s", argv[0]);
    AUTO(close) int ours = ends[0];
    AUTO(close) int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno("cannot start %s", argv[0]);
    if (pid == 0) {
        close(ours);
        run_when_released(argv, theirs);
    }
    *launch = (struct launch){ .program = argv[0], .pid = pid, .gate = take_fd(&ours) };
    return NULL;
}

struct error *launch_release(struct launch *launch)
{
    AUTO(close) int gate = take_fd(&launch->gate);
    if (send(gate, "", 1, MSG_NOSIGNAL) == 1) {
        int cause;
        /* A successful exec closes the other end. */
        if (read(gate, &cause, sizeof(cause)) != sizeof(cause))
            return NULL;
        errno = cause;
    }
    return error_errno("cannot run %s", launch->program);
}

bool launch_has_ended(struct launch *launch)
{
    int status;
    if (!launch->ended && waitpid(launch->pid, &status, WNOHANG) == launch->pid) {
        launch->ended = true;
        launch->exit_status =
            WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
    }
    return launch->ended;
}

void launch_forward(const struct launch *launch, const struct signalfd_siginfo *signal)
{
    if (!launch->ended && !signals_from_terminal(signal))
        kill(launch->pid, signal->ssi_signo);
}

void launch_wait(struct launch *launch, int signals)
{
    if (launch->gate >= 0)
        close(take_fd(&launch->gate));
    while (!launch_has_ended(launch)) {
        poll(&(struct pollfd){ .fd = signals, .events = POLLIN }, 1, -1);
        for (struct signalfd_siginfo signal; signals_next_stop(signals, &signal);)
            launch_forward(launch, &signal);
    }
}
