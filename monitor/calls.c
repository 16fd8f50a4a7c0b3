#include "calls.h"

#include "base/text.h"
#include "collector_calls.h"
#include "event_calls.h"
#include "file_calls.h"
#include "launch.h"
#include "os/capability.h"
#include "pmcd_sockets.h"
#include "process_calls.h"
#include "state_calls.h"
#include "tracing_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum requirement {
    /* The process is not on the deny list, and a restricted job's owner may read it. */
    NAMES_PROCESS = 1 << 0,
    NOT_RESTRICTED = 1 << 1,
    TRACES = 1 << 2,
    /* It can block, so a fork answers it. Forks answer nothing else. */
    IN_FORK = 1 << 3,
};

static call_answerer describe, make_fork;

static const struct {
    call_answerer *answer;
    unsigned callers, requires, fds;
} calls[MONITOR_CALL_COUNT] = {
    [MONITOR_DESCRIBE] = { describe, FROM_AGENT | FROM_SAMPLER, 0, 0 },
    [MONITOR_FORK] = { make_fork, FROM_AGENT | FROM_SAMPLER, 0, 0 },
    /* It makes the checks of NAMES_PROCESS by itself, after some that give better messages. */
    [MONITOR_CHECK] = { process_check_fully, FROM_AGENT | FROM_SAMPLER, IN_FORK, 0 },
    [MONITOR_START] = { launch_for_agent, FROM_AGENT, 0, 3 },
    [MONITOR_SIGNAL] = { launch_signal, FROM_AGENT, 0, 0 },
    [MONITOR_WIDEN_SOCKETS] = { pmcd_sockets_widen, FROM_AGENT, 0, 0 },
    [MONITOR_NAME_PROGRAM] = { process_name_program, FROM_AGENT, IN_FORK, 0 },
    [MONITOR_READ_CONFIGURED] = { state_read_configured, FROM_AGENT, IN_FORK, 0 },
    /* It checks its subject by itself, as that need not be a process. */
    [MONITOR_OPEN_EVENTS] = { event_open_each, FROM_SAMPLER, 0, 0 },
    [MONITOR_OPEN_PROC] = { process_open_file, FROM_SAMPLER, NAMES_PROCESS, 0 },
    [MONITOR_READ_PROC] = { process_read_file, FROM_SAMPLER, NAMES_PROCESS, 0 },
    [MONITOR_OPEN_ROOT] = { process_open_root, FROM_SAMPLER, NAMES_PROCESS | IN_FORK, 0 },
    [MONITOR_LOCATE_MAPPED] = { file_locate_mapped, FROM_SAMPLER, NAMES_PROCESS | IN_FORK, 0 },
    /* These two act as a restricted job's owner. */
    [MONITOR_LOCATE_PATH] = { file_locate_path, FROM_SAMPLER, IN_FORK, 1 },
    [MONITOR_REOPEN] = { file_reopen, FROM_SAMPLER, IN_FORK, 1 },
    [MONITOR_READ_CONTAINERS] = { state_read_containers, FROM_SAMPLER, NOT_RESTRICTED, 0 },
    [MONITOR_OPEN_KERNEL] = { state_open_kernel, FROM_SAMPLER, 0, 0 },
    [MONITOR_KEEP_KERNEL] = { state_keep_kernel, FROM_SAMPLER, NOT_RESTRICTED, 1 },
    /* WAKING_TRACEPOINT has no requirements. */
    [MONITOR_OPEN_TRACEPOINT] = { tracing_open_format, FROM_SAMPLER, NOT_RESTRICTED | TRACES, 0 },
    [MONITOR_BEGIN_PROBES] = { tracing_begin_probes, FROM_SAMPLER, NOT_RESTRICTED | TRACES, 0 },
    [MONITOR_ADD_PROBE] = { tracing_add_probe, FROM_SAMPLER, NOT_RESTRICTED | TRACES, 1 },
    [MONITOR_SCHEDULE] = { collector_schedule, FROM_SAMPLER, 0, 0 },
    [MONITOR_KILL_WORKER] = { collector_kill_worker, FROM_SAMPLER, 0, 0 },
    [MONITOR_ATTACH] = { launch_attach, FROM_SAMPLER, NAMES_PROCESS, 1 },
};

static struct error *describe(struct exchange *exchange)
{
    const struct monitor *monitor = exchange->monitor;
    exchange->reply->facts = (struct monitor_facts){
        getpid(),
        monitor->members[MEMBER_WORKER],
        monitor->members[MEMBER_FETCHER],
        .is_root = geteuid() == 0,
        .may_sample_cpus =
            capability_held_on_host(CAP_PERFMON) || capability_held_on_host(CAP_SYS_ADMIN),
        .may_read_others = capability_held(CAP_SYS_PTRACE),
        .may_raise_priority = capability_held_on_host(CAP_SYS_NICE),
        .may_see_kernel = event_may_show_kernel(exchange),
    };
    return NULL;
}

static struct error *make_fork(struct exchange *exchange)
{
    struct monitor *monitor = exchange->monitor;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno("cannot make a socket");
    AUTO(close) int callers_end = ends[0], forks_end = ends[1];
    pid_t pid = monitor_fork(monitor);
    if (pid == 0) {
        monitor->socket = dup2(forks_end, STDIN_FILENO);
        monitor->is_fork = true;
        closefrom(STDERR_FILENO + 1);
        calls_serve(monitor);
    }
    if (pid < 0)
        return error_errno("cannot fork " MONITOR_PROGRAM);
    exchange->reply->pid = monitor->latest_fork = pid;
    return exchange_give(exchange, take_fd(&callers_end), "");
}

static struct error *dispatch(struct exchange *exchange, size_t size)
{
    const struct monitor *monitor = exchange->monitor;
    const struct monitor_call *call = exchange->call;
    exchange->text_bytes = size - offsetof(struct monitor_call, text);
    if (size <= offsetof(struct monitor_call, text) || call->text[exchange->text_bytes - 1] ||
        call->type >= MONITOR_CALL_COUNT)
        return exchange_refuse();
    bool for_all =
        call->type == MONITOR_OPEN_TRACEPOINT && text_equal(call->text, WAKING_TRACEPOINT);
    unsigned requires = for_all ? 0 : calls[call->type].requires;
    const struct monitor_job *job = monitor->caller == FROM_AGENT ? &call->job : &monitor->job;
    exchange->owner = job->restricted ? &job->owner : NULL;
    if (!(calls[call->type].callers & monitor->caller) ||
        exchange->given->count < calls[call->type].fds ||
        !(requires & IN_FORK) == monitor->is_fork ||
        (requires & NOT_RESTRICTED && job->restricted) || (requires & TRACES && !job->traces))
        return exchange_refuse();
    if (requires & NAMES_PROCESS) {
        TRY(procfs_open_thread(call->pid, call->tid, &exchange->process));
        TRY(exchange_check_process(exchange));
    }
    return calls[call->type].answer(exchange);
}

void calls_answer(struct monitor *monitor, const struct monitor_call *call, size_t size,
                  const struct packet_fds *given, struct monitor_reply *reply,
                  struct packet_fds *result)
{
    struct exchange exchange = { monitor,       call,           .given = given,
                                 .process = -1, .reply = reply, .result = result };
    memset(reply, 0, offsetof(struct monitor_reply, text) + 1);
    result->count = 0;
    errno = 0;
    AUTO(error_free) struct error *err = dispatch(&exchange, size);
    if (err) {
        reply->failure = errno ?: EIO;
        reply->error_kind = err->kind;
        snprintf(reply->text, sizeof(reply->text), "%s", err->message);
        packet_fds_close(result);
    }
    close_at_scope_end(&exchange.process);
}

static void clean_up(struct monitor *monitor)
{
    struct exchange exchange = { .monitor = monitor };
    error_free(monitor->caller == FROM_SAMPLER ? collector_kill_worker(&exchange) : NULL);
    launch_end_uploader(monitor);
    tracing_end_probes();
    /* So that its CPU time is counted. */
    if (monitor->latest_fork)
        waitpid(monitor->latest_fork, NULL, 0);
}

void calls_serve(struct monitor *monitor)
{
    static struct monitor_call call;
    static struct monitor_reply reply;
    for (bool answered = true; answered;) {
        struct packet_fds given, result;
        ssize_t size = packet_receive(monitor->socket, &call, sizeof(call), &given);
        if (size < 0 && errno == EPIPE)
            break;
        calls_answer(monitor, &call, size < 0 ? 0 : size, &given, &reply, &result);
        /* First, since the caller may be about to wait for the end of a pipe. */
        packet_fds_close(&given);
        answered =
            packet_send(monitor->socket, &reply,
                        offsetof(struct monitor_reply, text) + strlen(reply.text) + 1, &result);
        packet_fds_close(&result);
    }
    if (!monitor->is_fork)
        clean_up(monitor);
    _exit(EXIT_SUCCESS);
}
