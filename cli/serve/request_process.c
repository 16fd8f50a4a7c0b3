#include "serve/request_process.h"

#include "common/signals.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static ARRAY(pid_t) killed;

pid_t request_process_fork(void)
{
    pid_t parent = getpid(), pid = fork();
    if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent))
        _exit(EXIT_FAILURE);
    return pid;
}

__attribute__((noreturn)) static void answer(const struct route *route, struct call *call, int out)
{
    /* A client's socket must close when the server closes it. */
    if (dup2(out, STDOUT_FILENO) < 0)
        _exit(EXIT_FAILURE);
    closefrom(STDERR_FILENO + 1);
    signals_restore();
    alarm(CALL_PATIENCE_SECONDS);
    struct error *err = route->answer(call);
    if (err && call->has_begun)
        _exit(EXIT_FAILURE);
    if (err) {
        struct buffer json = { 0 };
        call_begin(call, route_add_error(call->path, &json, 0, err), MEDIA_JSON, NULL);
        fputs(buffer_text(&json), stdout);
    }
    _exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

struct error *request_process_start(const struct route *route, struct call *call,
                                    struct request_process *request_process)
{
    int ends[2];
    if (pipe(ends) < 0)
        return error_errno("cannot answer");
    AUTO(close) int in = ends[0];
    AUTO(close) int out = ends[1];
    pid_t pid = request_process_fork();
    if (pid < 0)
        return error_errno("cannot answer");
    if (pid == 0)
        answer(route, call, out);
    fcntl(in, F_SETFL, O_NONBLOCK);
    *request_process = (struct request_process){ pid, take_fd(&in) };
    return NULL;
}

struct error *request_process_finish(struct request_process *request_process)
{
    int status = 0;
    if (request_process->pid)
        waitpid(request_process->pid, &status, 0);
    request_process->pid = 0;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return error_new(ERROR_FAILED,
                         "no answer came within %d s: check the host, or choose a shorter range",
                         CALL_PATIENCE_SECONDS);
    if (status)
        return error_new(ERROR_FAILED, "the process that was to answer died: see what "
                                       "'pmflamegraph serve' printed");
    return NULL;
}

void request_process_release(struct request_process *request_process)
{
    if (request_process->pid) {
        kill(request_process->pid, SIGKILL);
        *ARRAY_PUSH(&killed) = request_process->pid;
    }
    if (request_process->fd >= 0)
        close(request_process->fd);
    *request_process = (struct request_process){ .fd = -1 };
}

void request_process_reap_killed(void)
{
    for (size_t i = killed.count; i--;)
        if (waitpid(killed.items[i], NULL, WNOHANG) != 0)
            killed.items[i] = killed.items[--killed.count];
}
