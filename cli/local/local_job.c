#include "local/local_job.h"

#include "common/command.h"
#include "common/helper_program.h"
#include "common/progress.h"
#include "common/signals.h"
#include "history/latency_cut.h"

#include "base/text.h"
#include "collector/ancestor.h"
#include "collector/assembly.h"
#include "local/command_cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    READ_BYTES = 64 * 1024
};

struct session {
    const struct request *request;
    const struct filter *filter;
    struct window window;
    struct latency_cut latency;
    struct launch *launch;
    const struct local_watcher *watcher;
    struct assembly *assembly;
    pid_t collector;
    int messages;
    int questions; /* see collector/ancestor.h; or -1 */
    struct buffer unread;
    struct progress progress;
    bool stopping, interrupted;
};

static void session_release(struct session *session)
{
    progress_clear(&session->progress);
    assembly_free(session->assembly);
    latency_cut_release(&session->latency);
    buffer_release(&session->unread);
    if (session->messages >= 0)
        close(session->messages);
}
DEFINE_AUTO_VALUE(session_release, struct session)

/* In a process group of its own, so that Ctrl-C reaches it through us, once and in order. */
static int spawn_collector(char **argv, int arguments, int input, int output, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, arguments, COLLECTOR_ARGUMENTS_FD);
    if (input < 0)
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    /* A SIGTERM that comes before the collector is ready for it stays pending. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    int result = posix_spawn(pid, argv[0], &files, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return result;
}

static struct error *start_collector(struct session *session)
{
    AUTO(buffer_release) struct buffer words = { 0 };
    request_format(session->request, true, &words);
    struct collector_arguments arguments = helper_arguments(buffer_text(&words));
    arguments.from_exec = session->launch != NULL;
    AUTO(collector_argv_free) char **argv = NULL;
    TRY(helper_command("collect", &arguments, false, &argv));
    AUTO(close) int file = -1;
    TRY(collector_arguments_file(&arguments, &file));
    int ends[2], sockets[2] = { -1, -1 };
    if (session->launch && ancestor_is_needed() &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_errno("cannot start the collector");
    session->questions = sockets[0];
    AUTO(close) int input = sockets[1];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno("cannot start the collector");
    session->messages = ends[0];
    AUTO(close) int output = ends[1];
    errno = spawn_collector(argv, file, input, output, &session->collector);
    return errno ? error_errno("cannot run the collector %s", argv[0]) : NULL;
}

static void stop_collector(struct session *session)
{
    if (!session->stopping)
        kill(session->collector, SIGTERM);
    session->stopping = true;
}

static struct error *begin(struct session *session, struct message *started)
{
    window_narrow(&session->window, session->filter, started->time_ns);
    session->assembly->from_ns = session->window.start_ns;
    session->assembly->until_ns = session->window.end_ns;
    if (session->request->kind->is_dump && !session->request->every_ns)
        return NULL;
    /* A command has the terminal to itself. */
    if (!session->launch)
        session->progress = progress_begin(session->request->seconds);
    /* The collector saw a copy of this program, waiting to run the command. */
    if (session->launch)
        started->started.target = text_basename(session->launch->program);
    else if (!session->progress.enabled)
        command_print_lines(stderr, "Sampling has begun.");
    return session->launch && !session->stopping ? launch_release(session->launch) : NULL;
}

static struct error *take_message(struct session *session, struct message *message)
{
    if (session->watcher) {
        TRY(session->watcher->visit(session->watcher->context, message));
        bool ends = message->type == MESSAGE_FINISHED || message->type == MESSAGE_FAILED;
        return ends ? assembly_add(session->assembly, message) : NULL;
    }
    if (message->type == MESSAGE_PLAN)
        command_print_lines(stdout, message->text);
    if (message->type == MESSAGE_STARTED && !session->assembly->started)
        TRY(begin(session, message));
    if (message->type == MESSAGE_LATENCY) {
        latency_cut_take(&session->latency, session->window, message->time_ns, message->text);
        return NULL;
    }
    return assembly_add(session->assembly, message);
}

static struct error *read_messages(struct session *session)
{
    struct buffer *unread = &session->unread;
    ssize_t size = read(session->messages, buffer_reserve(unread, READ_BYTES), READ_BYTES);
    if (size < 0)
        return error_errno("cannot read from the collector");
    if (size == 0)
        return error_new(ERROR_FAILED, "the collector died before it had finished");
    unread->size += size;
    struct cursor stream = cursor_over(unread->data, unread->size);
    for (bool found = true; found && !session->assembly->finished;) {
        struct message message;
        TRY(message_decode(&stream, &message, &found));
        if (found)
            TRY(take_message(session, &message));
    }
    buffer_consume(unread, stream.offset);
    return NULL;
}

static struct error *take_signals(struct session *session, int signals)
{
    for (struct signalfd_siginfo signal; signals_next_stop(signals, &signal);) {
        if (session->launch)
            launch_forward(session->launch, &signal);
        if (session->interrupted && signals_from_terminal(&signal))
            return error_new(ERROR_FAILED, "interrupted again before the collector had finished");
        session->interrupted = true;
        stop_collector(session);
    }
    if (session->launch && launch_has_ended(session->launch))
        stop_collector(session);
    return NULL;
}

static struct error *follow_collector(struct session *session, int signals)
{
    while (!session->assembly->finished) {
        struct pollfd ready[] = { { .fd = session->messages, .events = POLLIN },
                                  { .fd = signals, .events = POLLIN },
                                  { .fd = session->questions, .events = POLLIN } };
        const struct local_watcher *watcher = session->watcher;
        poll(ready, COUNT_OF(ready),
             session->progress.enabled || watcher ? PROGRESS_INTERVAL_MS : -1);
        if (ready[2].revents && !ancestor_answer(session->questions))
            close(take_fd(&session->questions));
        if (ready[1].revents)
            TRY(take_signals(session, signals));
        if (ready[0].revents)
            TRY(read_messages(session));
        progress_draw(&session->progress, session->assembly->profile->info.quality.samples);
        if (watcher && !session->stopping && !watcher->tick(watcher->context))
            stop_collector(session);
    }
    return NULL;
}

static struct error *run_collector(struct session *session, int signals)
{
    TRY(start_collector(session));
    struct error *err = follow_collector(session, signals);
    if (session->questions >= 0)
        close(take_fd(&session->questions));
    if (err)
        kill(-session->collector, SIGKILL);
    waitpid(session->collector, NULL, 0);
    return err;
}

struct error *local_job_watch(const struct request *request, int signals,
                              const struct local_watcher *watcher)
{
    AUTO(session_release)
    struct session session = { request, .watcher = watcher,
                               .assembly = assembly_new(request, (struct detail){ 0 }),
                               .messages = -1 };
    return run_collector(&session, signals);
}

struct error *local_job_run(const struct request *request, const struct filter *filter,
                            struct launch *launch, int signals, struct profile **profile)
{
    AUTO(session_release)
    struct session session = { request,
                               filter,
                               WINDOW_OPEN,
                               .launch = launch,
                               .assembly = assembly_new(request, filter_detail(filter)),
                               .messages = -1 };
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    string_replace(&session.assembly->profile->info.host, host);
    bool wants_cgroup = launch && request->kind == profile_kinds &&
                        request->attach != ATTACH_TASK && !request->dry_run;
    AUTO(command_cgroup_leave)
    char *cgroup = wants_cgroup ? command_cgroup_enter(launch->pid) : NULL;
    struct error *err = run_collector(&session, signals);
    if (session.assembly->started) {
        *profile = assembly_take(session.assembly);
        latency_cut_add(&session.latency, session.window, *profile);
        window_describe(session.window, &(*profile)->info);
    }
    return err;
}
