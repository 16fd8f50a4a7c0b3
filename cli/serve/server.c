#include "serve/server.h"

#include "common/signals.h"
#include "serve/exchange.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>

enum {
    MAX_CONNECTIONS = 256,
    MAX_HEADER_BYTES = 64 << 10,
    IDLE_SECONDS = 30,
};

/* The first descriptors that are polled. Then come two for each exchange. */
enum {
    WATCH_SIGNALS,
    WATCH_DAEMON,
    WATCH_EXCHANGES
};

struct server {
    struct MHD_Daemon *daemon;
    struct exchanges exchanges;
    int signals;
};

struct error *server_open(struct listener *listener, const char *token, const char *read_token,
                          const struct sources *sources, struct server **out)
{
    TRY(http_load());
    AUTO(server_free) struct server *server = xmalloc(sizeof(*server));
    *server = (struct server){
        .exchanges = { token, read_token, listener->key.size, .sources = sources },
        .signals = -1,
    };
    TRY(signals_open(&server->signals));
    signal(SIGPIPE, SIG_IGN);
    int socket = -1;
    TRY(listener_open(listener, &socket));
    bool has_tls = server->exchanges.has_tls;
    /* Without MHD_USE_ERROR_LOG, which could quote a request. */
    /* clang-format off */
    server->daemon = http.start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (has_tls ? MHD_USE_TLS : 0), 0, NULL, NULL,
        exchange_advance, &server->exchanges,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_end, &server->exchanges,
        MHD_OPTION_LISTEN_SOCKET, socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_HEADER_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, listener->certificate.data,
        MHD_OPTION_HTTPS_MEM_KEY, listener->key.data,
        MHD_OPTION_HTTPS_PRIORITIES, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1",
        MHD_OPTION_END);
    /* clang-format on */
    if (!server->daemon && has_tls)
        return error_new(ERROR_MALFORMED, "cannot use the certificate and the key: check that they "
                                          "belong together, and that the key has no password");
    if (!server->daemon)
        return error_errno("cannot start libmicrohttpd");
    *out = take(&server);
    return NULL;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    /* libmicrohttpd aborts if it is stopped with a connection suspended. */
    ARRAY_EACH (exchange, &server->exchanges.open)
        if ((*exchange)->is_waiting)
            exchange_wake(*exchange, true);
    if (server->daemon)
        http.stop_daemon(server->daemon);
    if (server->signals >= 0)
        close(server->signals);
    free(server->exchanges.open.items);
    free(server);
}

static int timeout_ms(const struct server *server)
{
    MHD_UNSIGNED_LONG_LONG ms;
    return http.get_timeout(server->daemon, &ms) == MHD_YES ? (int)MIN(ms, INT_MAX) : -1;
}

/* libmicrohttpd does not watch a suspended connection, so its client's leaving is seen here. */
static void watch_exchange(const struct exchange *exchange, struct pollfd pair[2])
{
    int client = http.get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                     ->connect_fd;
    pair[0] =
        (struct pollfd){ .fd = exchange->is_waiting ? exchange->request_process.fd : -1, POLLIN };
    pair[1] = (struct pollfd){ .fd = exchange->is_waiting ? client : -1, POLLRDHUP };
}

struct error *server_run(struct server *server)
{
    int daemon_fd = http.get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    for (struct signalfd_siginfo signal; !signals_next_stop(server->signals, &signal);) {
        request_process_reap_killed();
        struct exchange **open = server->exchanges.open.items;
        size_t count = server->exchanges.open.count;
        AUTO(free) struct pollfd *watched = xcalloc(WATCH_EXCHANGES + 2 * count, sizeof(*watched));
        struct pollfd *pairs = watched + WATCH_EXCHANGES;
        watched[WATCH_SIGNALS] = (struct pollfd){ .fd = server->signals, POLLIN };
        watched[WATCH_DAEMON] = (struct pollfd){ .fd = daemon_fd, POLLIN };
        for (size_t i = 0; i < count; i++)
            watch_exchange(open[i], &pairs[2 * i]);
        if (poll(watched, WATCH_EXCHANGES + 2 * count, timeout_ms(server)) < 0 && errno != EINTR)
            return error_errno("cannot wait for requests");
        for (size_t i = 0; i < count; i++)
            if (pairs[2 * i].revents || pairs[2 * i + 1].revents)
                exchange_wake(open[i], pairs[2 * i + 1].revents);
        http.run(server->daemon);
    }
    return NULL;
}
