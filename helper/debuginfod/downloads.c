#include "debuginfod/downloads.h"

#include "base/clock.h"
#include "base/text.h"
#include "debuginfod/fetcher.h"
#include "ipc/call.h"
#include "symbols/image.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    DEFAULT_WAIT_MS = 10000,
    MAX_OUTSTANDING = 32, /* so that neither direction of the socket fills */
};

struct download {
    struct fetch_request request;
    int fd; /* or -1, or DEBUG_PENDING */
};

struct downloads {
    int socket;
    ARRAY(struct download) all; /* by ticket */
    size_t sent, answered;
    uint64_t wait_ns, waited_ns, checked_ns;
    int failure; /* the first errno, or ETIMEDOUT for the deadline */
    bool told;
};

struct downloads *downloads_new(int socket, unsigned wait_ms)
{
    if (socket < 0)
        return NULL;
    struct downloads *downloads = xcalloc(1, sizeof(*downloads));
    downloads->socket = socket;
    downloads->wait_ns = (wait_ms ? wait_ms : DEFAULT_WAIT_MS) * NS_PER_MS;
    return downloads;
}

void downloads_free(struct downloads *downloads)
{
    if (!downloads)
        return;
    ARRAY_EACH (download, &downloads->all)
        close_at_scope_end(&download->fd);
    close_at_scope_end(&downloads->socket);
    free(downloads->all.items);
    free(downloads);
}

static void record_failure(struct downloads *downloads, int failure)
{
    if (!downloads->failure && failure != ENOENT)
        downloads->failure = failure;
}

static void take_answer(struct downloads *downloads)
{
    struct reply reply = call_receive_reply(downloads->socket);
    size_t ticket = reply.number / FETCH_MAX_ERRNO;
    if (reply.number < 0 || ticket >= downloads->sent ||
        downloads->all.items[ticket].fd != DEBUG_PENDING) {
        record_failure(downloads, reply.number < 0 ? -reply.number : EPROTO);
        close_at_scope_end(&reply.fd);
        close(take_fd(&downloads->socket));
        return;
    }
    downloads->all.items[ticket].fd = reply.fd;
    downloads->answered++;
    record_failure(downloads, reply.number % FETCH_MAX_ERRNO);
}

static bool has_answer(const struct downloads *downloads, int timeout_ms)
{
    return poll(&(struct pollfd){ downloads->socket, POLLIN, 0 }, 1, timeout_ms) > 0;
}

static void exchange(struct downloads *downloads)
{
    while (has_answer(downloads, 0))
        take_answer(downloads);
    uint64_t now_ns = clock_monotonic_ns();
    if (downloads->answered < downloads->sent)
        downloads->waited_ns += now_ns - downloads->checked_ns;
    downloads->checked_ns = now_ns;
    while (downloads->sent < downloads->all.count &&
           downloads->sent - downloads->answered < MAX_OUTSTANDING)
        send(downloads->socket, &downloads->all.items[downloads->sent++].request,
             sizeof(struct fetch_request), MSG_DONTWAIT | MSG_NOSIGNAL);
}

static bool can_wait(const struct downloads *downloads)
{
    return downloads->socket >= 0 && downloads->waited_ns < downloads->wait_ns;
}

static size_t ticket_of(struct downloads *downloads, const char *build_id)
{
    ARRAY_EACH (download, &downloads->all)
        if (text_equal(download->request.build_id, build_id))
            return download->request.ticket;
    struct download download = { .request.ticket = downloads->all.count, .fd = DEBUG_PENDING };
    snprintf(download.request.build_id, sizeof(download.request.build_id), "%s", build_id);
    *ARRAY_PUSH(&downloads->all) = download;
    return download.request.ticket;
}

/* Past the deadline files are still asked for, so that later jobs find them in the cache. */
int downloads_open(struct downloads *downloads, const char *build_id)
{
    if (!downloads || downloads->all.count == FETCH_MAX_TICKETS)
        return -1;
    size_t ticket = ticket_of(downloads, build_id);
    exchange(downloads);
    int fd = downloads->all.items[ticket].fd;
    if (fd != DEBUG_PENDING)
        return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (can_wait(downloads))
        return DEBUG_PENDING;
    record_failure(downloads, ETIMEDOUT);
    return -1;
}

void downloads_wait(struct downloads *downloads)
{
    if (!downloads || !can_wait(downloads) || downloads->answered == downloads->sent)
        return;
    has_answer(downloads, (downloads->wait_ns - downloads->waited_ns) / NS_PER_MS + 1);
    exchange(downloads);
}

void downloads_give_up(struct downloads *downloads)
{
    if (downloads && can_wait(downloads))
        downloads->wait_ns = downloads->waited_ns;
}

char *downloads_take_note(struct downloads *downloads)
{
    if (!downloads || !downloads->failure || downloads->told)
        return NULL;
    downloads->told = true;
    if (downloads->failure == ELIBACC)
        return xstrdup("No debug files were downloaded: install libdebuginfod.");
    if (downloads->failure == ETIMEDOUT)
        return xasprintf(
            "Gave up waiting for debuginfod after %.4g s, so some frames may lack names; "
            "pmflamegraph symbolize can add them later.",
            (double)downloads->wait_ns / NS_PER_SECOND);
    return xasprintf("A download from debuginfod failed (%s), so some frames may lack names; check "
                     "the server's URL and the cache directory.",
                     strerror(downloads->failure));
}
