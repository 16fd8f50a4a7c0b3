#include "monitor/client.h"

#include "base/clock.h"
#include "base/memory.h"
#include "os/stall.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stddef.h>
#include <string.h>
#include <sys/wait.h>

enum {
    MAX_STUCK_FORKS = 8
};

struct channel {
    int socket;
    pid_t pid;
    uint64_t subject; /* that a fork is stuck on */
};

static struct channel first = { .socket = -1 }, current = { .socket = -1 }, stuck[MAX_STUCK_FORKS];
static size_t stuck_count;
static struct monitor_facts facts;

bool monitor_set_text(struct monitor_call *call, const char *text)
{
    return monitor_set_words(call, (const char *[]){ text, NULL });
}

bool monitor_set_words(struct monitor_call *call, const char *const *words)
{
    for (size_t used = 0; *words; used += strlen(*words++) + 1) {
        errno = ENAMETOOLONG;
        if (used + strlen(*words) + 2 > sizeof(call->text))
            return false;
        strcpy(call->text + used, *words); /* NOLINT: measured above */
    }
    return true;
}

static bool send_call(int socket, const struct monitor_call *call, const struct packet_fds *fds)
{
    const char *end = call->text;
    while (*end)
        end += strlen(end) + 1;
    return packet_send(socket, call, end + 1 - (const char *)call, fds);
}

static struct error *receive_reply(int socket, struct monitor_result *result)
{
    const struct monitor_reply *reply = &result->reply;
    if (packet_receive(socket, &result->reply, sizeof(*reply), &result->fds) < 0)
        return error_errno("no answer from " MONITOR_PROGRAM);
    if (!reply->failure)
        return NULL;
    struct error *err = error_new(reply->error_kind, "%s", reply->text);
    errno = reply->failure;
    return err;
}

struct error *monitor_call(const struct monitor_call *call, const struct packet_fds *fds,
                           struct monitor_result *result)
{
    struct monitor_result unused;
    if (!send_call(first.socket, call, fds))
        return error_errno("cannot call " MONITOR_PROGRAM);
    return receive_reply(first.socket, result ?: &unused);
}

int monitor_open(const struct monitor_call *call, const struct packet_fds *fds)
{
    struct monitor_result result = { .fds.count = 0 };
    AUTO(error_free) struct error *err = monitor_call(call, fds, &result);
    return err ? -1 : result.fds.items[0];
}

/* Also forgets the forks that have got through. */
static bool is_stuck_on(uint64_t subject)
{
    bool found = false;
    for (size_t i = stuck_count; i--;) {
        if (poll(&(struct pollfd){ stuck[i].socket, POLLIN, 0 }, 1, 0) > 0) {
            close(stuck[i].socket);
            stuck[i] = stuck[--stuck_count];
        } else {
            found |= stuck[i].subject == subject;
        }
    }
    return found || stuck_count == MAX_STUCK_FORKS;
}

static struct error *no_answer(void)
{
    struct error *err = error_new(ERROR_BUSY, "it does not answer");
    errno = ETIMEDOUT;
    return err;
}

struct error *monitor_try(const struct monitor_call *call, const struct packet_fds *fds,
                          struct monitor_patience patience, struct monitor_result *result)
{
    if (is_stuck_on(patience.subject))
        return no_answer();
    while (current.socket < 0 || !send_call(current.socket, call, fds)) {
        if (current.socket >= 0 && errno != EPIPE)
            return error_errno("cannot call " MONITOR_PROGRAM);
        close_at_scope_end(&current.socket);
        current = (struct channel){ .socket = -1 };
        TRY(monitor_call(&(struct monitor_call){ .type = MONITOR_FORK }, NULL, result));
        current = (struct channel){ result->fds.items[0], result->reply.pid, 0 };
    }
    if (stall_await(current.socket, current.pid, patience.blocked_ms, patience.most_ms))
        return receive_reply(current.socket, result);
    current.subject = patience.subject;
    stuck[stuck_count++] = current;
    current = (struct channel){ .socket = -1 };
    return no_answer();
}

struct error *monitor_connect(int socket)
{
    struct monitor_result result = { .fds.count = 0 };
    first.socket = socket;
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    TRY(monitor_call(&(struct monitor_call){ .type = MONITOR_DESCRIBE }, NULL, &result));
    facts = result.reply.facts;
    first.pid = facts.monitor;
    return NULL;
}

void monitor_disconnect(void)
{
    close_at_scope_end(&current.socket);
    close_at_scope_end(&first.socket);
    if (first.pid && !stuck_count)
        TEMP_FAILURE_RETRY(waitpid(first.pid, NULL, 0));
    first = current = (struct channel){ .socket = -1 };
}

const struct monitor_facts *monitor_facts(void)
{
    return &facts;
}

int monitor_socket(void)
{
    return first.socket;
}

bool monitor_is(pid_t pid)
{
    return pid == first.pid || pid == current.pid;
}

uint64_t monitor_cpu_ns(void)
{
    return clock_process_cpu_ns(first.pid) + clock_process_cpu_ns(current.pid);
}
