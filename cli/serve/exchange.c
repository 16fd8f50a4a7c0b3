#include "serve/exchange.h"

#include "serve/guard.h"
#include "serve/response.h"

#include "base/text.h"
#include "request/request.h"

#include <errno.h>

enum {
    /* A selector may list thousands of hosts. */
    MAX_QUERY_BYTES = 1 << 20,
    /* A page of Grafana sends many more at once, which wait their turn. */
    MAX_RUNNING_QUERIES = 16,
    /* So that a host that hangs cannot take up all connections. */
    MAX_ERRANDS_PER_SOURCE = 16,
};

static unsigned max_body_bytes(const char *path)
{
    return route_is_query(path) ? MAX_QUERY_BYTES : REQUEST_MAX_BYTES;
}

static void wait_for_request_process(struct exchange *exchange)
{
    exchange->is_waiting = true;
    http.suspend_connection(exchange->connection);
}

void exchange_wake(struct exchange *exchange, bool abandoned)
{
    exchange->is_waiting = false;
    exchange->is_abandoned = abandoned;
    http.resume_connection(exchange->connection);
}

/* An answer that is not whole breaks the connection, so that no client takes it for one. */
static ssize_t read_body(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct exchange *exchange = context;
    if (exchange->is_abandoned)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    ssize_t size = read(exchange->request_process.fd, out, room);
    if (size > 0)
        return size;
    if (size < 0 && errno == EAGAIN) {
        wait_for_request_process(exchange);
        return 0;
    }
    AUTO(error_free) struct error *err = request_process_finish(&exchange->request_process);
    return err ? MHD_CONTENT_READER_END_WITH_ERROR : MHD_CONTENT_READER_END_OF_STREAM;
}

/* The head is smaller than PIPE_BUF, so it comes whole or not at all. */
static enum MHD_Result relay(struct exchange *exchange)
{
    struct answer_head head;
    if (read(exchange->request_process.fd, &head, sizeof(head)) == sizeof(head))
        return respond_with_stream(exchange->connection, &head, read_body, exchange);
    struct error *err = request_process_finish(&exchange->request_process);
    return err ? respond_with_error(exchange->connection, exchange->call.path, 0, err) : MHD_NO;
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    struct call *call = context;
    /* A NUL would cut the value short: as part of the name, it gets the parameter refused. */
    bool is_text = strlen(name) == name_size && (!value || strlen(value) == value_size);
    *ARRAY_PUSH(&call->parameters) =
        (struct parameter){ xasprintf("%s%s", name, is_text ? "" : " with NUL"),
                            xstrdup(value ? value : "") };
    return MHD_YES;
}

static unsigned running_queries(const struct exchanges *all)
{
    unsigned running = 0;
    ARRAY_EACH (other, &all->open)
        running += (*other)->request_process.pid && route_is_query((*other)->call.path);
    return running;
}

static struct error *dispatch_query(struct exchanges *all, struct exchange *exchange)
{
    exchange->call.other_queries = running_queries(all);
    if (exchange->call.other_queries >= MAX_RUNNING_QUERIES) {
        exchange->turn = exchange->turn ?: ++all->last_turn;
        return NULL;
    }
    exchange->turn = 0;
    return request_process_start(exchange->route, &exchange->call, &exchange->request_process);
}

static void wake_next_query(const struct exchanges *all)
{
    struct exchange *next = NULL;
    ARRAY_EACH (other, &all->open)
        if ((*other)->turn && (*other)->is_waiting && (!next || (*other)->turn < next->turn))
            next = *other;
    if (next && running_queries(all) < MAX_RUNNING_QUERIES)
        exchange_wake(next, false);
}

static struct error *dispatch(struct exchanges *all, struct exchange *exchange)
{
    struct call *call = &exchange->call;
    if (!exchange->turn)
        http.get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                                     call);
    TRY(route_check(exchange->route, call));
    if (route_is_query(call->path))
        return dispatch_query(all, exchange);
    if (strstr(exchange->route->parameters, " source "))
        TRY(call_source(call, "source", &exchange->source));
    size_t running = 0;
    ARRAY_EACH (other, &all->open)
        running += (*other)->request_process.pid && (*other)->source == exchange->source &&
                   !route_is_query((*other)->call.path);
    if (running >= MAX_ERRANDS_PER_SOURCE)
        return error_new(ERROR_BUSY, "%d requests for %s are under way: try again shortly",
                         MAX_ERRANDS_PER_SOURCE,
                         exchange->source ? exchange->source->name : "this");
    return request_process_start(exchange->route, call, &exchange->request_process);
}

/* A browser would remember a password and send it by itself, so only routes that read take one. */
static bool presents(struct MHD_Connection *connection, const char *path, const char *token)
{
    if (!token || guard_has_token(http_header(connection, "Authorization"), token))
        return token;
    char *password = NULL;
    char *user =
        route_is_query(path) ? http.basic_auth_get_username_password(connection, &password) : NULL;
    bool is_right = password && text_is_secret(token, password);
    http.free(user);
    http.free(password);
    return is_right;
}

static struct error *check_token(const struct exchanges *all, struct MHD_Connection *connection,
                                 const char *path, unsigned *status)
{
    if (presents(connection, path, all->token))
        return NULL;
    if (presents(connection, path, all->read_token))
        return route_is_query(path)
                   ? NULL
                   : error_new(ERROR_DENIED, "this token serves only for Grafana's queries");
    *status = MHD_HTTP_UNAUTHORIZED;
    if (route_is_query(path))
        return error_new(ERROR_DENIED, "give the token of serve's --read-token-file as the data "
                                       "source's password, or as 'Authorization: Bearer TOKEN'");
    return error_new(ERROR_DENIED, "send the dashboard's token as 'Authorization: Bearer "
                                   "TOKEN'; it is in the address that serve printed");
}

static bool has_media_type(struct MHD_Connection *connection, const char *type)
{
    const char *given = http_header(connection, "Content-Type") ?: "";
    return strncasecmp(given, type, strlen(type)) == 0 && strchr("; ", given[strlen(type)]);
}

static struct error *check_query_body(struct MHD_Connection *connection, unsigned *status)
{
    if (!text_equal(http_header(connection, "Content-Encoding") ?: "identity", "identity"))
        return error_new(ERROR_UNSUPPORTED, "send the request without compression");
    if (has_media_type(connection, MEDIA_JSON) || has_media_type(connection, MEDIA_PROTOBUF))
        return NULL;
    *status = MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    return error_new(ERROR_USAGE, "send " MEDIA_JSON " or " MEDIA_PROTOBUF ", as Connect does");
}

/* Sets *status where the error's kind would not give the right one. */
static struct error *check(const struct exchanges *all, struct MHD_Connection *connection,
                           const char *method, const char *path, unsigned *status)
{
    const char *host = http_header(connection, "Host") ?: "";
    /* With TLS, a page that has rebound its name to us would not accept the certificate. */
    if (!all->has_tls && !guard_is_loopback(host))
        return error_new(ERROR_DENIED, "the dashboard answers only as 127.0.0.1 or localhost: "
                                       "reach it through a tunnel, such as ssh -L");
    const char *length = http_header(connection, "Content-Length");
    uint64_t size = 0;
    if (length && (!text_to_u64(length, &size) || size > max_body_bytes(path)))
        return error_new(ERROR_LIMIT, "a request's body may have %u bytes", max_body_bytes(path));
    if (asset_find(path) && (text_equal(method, "GET") || text_equal(method, "HEAD")))
        return NULL;
    if (!guard_is_own_site(all->has_tls ? "https" : "http", host, http_header(connection, "Origin"),
                           http_header(connection, "Sec-Fetch-Site")))
        return error_new(ERROR_DENIED, "the dashboard answers no other site's requests");
    TRY(check_token(all, connection, path, status));
    const struct route *route = route_find(NULL, path);
    if (!route)
        return error_new(ERROR_NOT_FOUND, "there is no such route: see pmflamegraph-serve(1)");
    if (!route_find(method, path)) {
        *status = MHD_HTTP_METHOD_NOT_ALLOWED;
        return error_new(ERROR_USAGE, "%s takes %s", route->path, route->method);
    }
    return route_is_query(path) && text_equal(method, "POST") ? check_query_body(connection, status)
                                                              : NULL;
}

static enum MHD_Result begin(struct exchanges *all, struct MHD_Connection *connection,
                             const char *method, const char *path, void **slot)
{
    unsigned status = 0;
    struct error *err = check(all, connection, method, path, &status);
    /* An early answer ends the connection, and a Connect client that is still sending its body
     * would report that instead. */
    if (err && (!route_is_query(path) || err->kind == ERROR_LIMIT))
        return respond_with_error(connection, path, status, err);
    struct exchange *exchange = xmalloc(sizeof(*exchange));
    *exchange = (struct exchange){
        .connection = connection,
        .route = route_find(method, path),
        .call = { all->sources, xstrdup(path),
                  .body_is_json = has_media_type(connection, MEDIA_JSON) },
        .request_process.fd = -1,
        .refusal = err,
        .refusal_status = status,
    };
    *slot = *ARRAY_PUSH(&all->open) = exchange;
    return MHD_YES;
}

enum MHD_Result exchange_advance(void *context, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **slot)
{
    (void)version;
    struct exchange *exchange = *slot;
    if (!exchange)
        return begin(context, connection, method, path, slot);
    /* A body in chunks tells its size too late for an answer. */
    if (exchange->is_abandoned || exchange->body_bytes + *upload_size > max_body_bytes(path))
        return MHD_NO;
    if (*upload_size) {
        if (!exchange->refusal)
            buffer_add(&exchange->call.body, upload, *upload_size);
        exchange->body_bytes += *upload_size;
        *upload_size = 0;
        return MHD_YES;
    }
    if (exchange->refusal)
        return respond_with_error(connection, path, exchange->refusal_status,
                                  take(&exchange->refusal));
    if (!exchange->route)
        return respond_with_asset(connection, asset_find(path));
    if (exchange->request_process.pid)
        return relay(exchange);
    struct error *err = dispatch(context, exchange);
    if (err)
        return respond_with_error(connection, path, 0, err);
    wait_for_request_process(exchange);
    return MHD_YES;
}

void exchange_end(void *context, struct MHD_Connection *connection, void **slot,
                  enum MHD_RequestTerminationCode why)
{
    (void)connection, (void)why;
    struct exchanges *all = context;
    AUTO(free) struct exchange *exchange = take(slot);
    if (!exchange)
        return;
    for (size_t i = all->open.count; i--;)
        if (all->open.items[i] == exchange)
            all->open.items[i] = all->open.items[--all->open.count];
    request_process_release(&exchange->request_process);
    call_release(&exchange->call);
    error_free(exchange->refusal);
    wake_next_query(all);
}
