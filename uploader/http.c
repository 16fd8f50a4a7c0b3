#include "http.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/spell.h"
#include "base/text.h"
#include "s3/upload_attempt.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <strings.h>
#include <sys/param.h>

enum {
    MAX_REPLY_BYTES = 65536
};

DEFINE_AUTO(curl_slist_free_all, struct curl_slist *)

struct http {
    CURL *curl;
    struct http_options options;
    char problem[CURL_ERROR_SIZE];
    struct buffer headers; /* of the latest reply, each ended by a NUL */

    /* Of the exchange that is under way. */
    const struct http_request *request;
    size_t body_offset;
    curl_off_t bytes_moved;
    uint64_t moved_ns;
};

void http_reply_release(struct http_reply *reply)
{
    buffer_release(&reply->body);
}

void http_free(struct http *http)
{
    curl_easy_cleanup(http->curl);
    buffer_release(&http->headers);
    free(http);
}

static size_t give_body(char *out, size_t size, size_t count, void *context)
{
    struct http *http = context;
    size_t length = MIN(size * count, http->request->body_size - http->body_offset);
    if (length)
        memcpy(out, (const char *)http->request->body + http->body_offset, length);
    http->body_offset += length;
    return length;
}

/* libcurl starts again if the connection that it had kept turns out to be closed. */
static int seek_body(void *context, curl_off_t offset, int origin)
{
    struct http *http = context;
    if (origin != SEEK_SET || offset < 0 || (size_t)offset > http->request->body_size)
        return CURL_SEEKFUNC_FAIL;
    http->body_offset = offset;
    return CURL_SEEKFUNC_OK;
}

static size_t take_reply(const char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *body = context;
    size_t length = MIN(size * count, MAX_REPLY_BYTES - body->size);
    buffer_add(body, bytes, length);
    return length;
}

static size_t take_header(const char *line, size_t size, size_t count, void *context)
{
    struct buffer *headers = context;
    size_t length = size * count;
    /* A proxy's answer, or a 100, may have come first. */
    if (length >= strlen("HTTP/") && memcmp(line, "HTTP/", strlen("HTTP/")) == 0)
        headers->size = 0;
    while (length && strchr(" \t\r\n", line[length - 1]))
        length--;
    if (headers->size + length < MAX_REPLY_BYTES) {
        buffer_add(headers, line, length);
        buffer_add_char(headers, '\0');
    }
    return size * count;
}

/* libcurl's own limit averages over several seconds, and so acts that much later than told. */
static int notice_standstill(void *context, curl_off_t down_total, curl_off_t down,
                             curl_off_t up_total, curl_off_t up)
{
    (void)down_total, (void)up_total;
    struct http *http = context;
    if (down + up != http->bytes_moved) {
        http->bytes_moved = down + up;
        http->moved_ns = clock_monotonic_ns();
    }
    return clock_monotonic_ns() - http->moved_ns >= http->options.timeout_ns;
}

static CURLcode limit_protocols(CURL *curl)
{
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    return curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    return curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
}

/* libcurl takes a % in it for an escape. */
static void set_proxy_login(CURL *curl, const char *login)
{
    AUTO(buffer_release) struct buffer escaped = { 0 };
    spell_url(&escaped, login, ":");
    curl_easy_setopt(curl, CURLOPT_PROXYUSERPWD, buffer_text(&escaped));
}

struct error *http_open(struct http_options options, struct http **out)
{
    AUTO(http_free) struct http *http = xcalloc(1, sizeof(*http));
    http->options = options;
    CURL *curl = http->curl = curl_easy_init();
    if (!curl || limit_protocols(curl) ||
        (*options.ca_file && (curl_easy_setopt(curl, CURLOPT_CAINFO, options.ca_file) ||
                              curl_easy_setopt(curl, CURLOPT_CAPATH, NULL))) ||
        (*options.proxy && curl_easy_setopt(curl, CURLOPT_PROXY, options.proxy)))
        return error_new(UPLOAD_REFUSED, "cannot set libcurl up: rebuild against the one in use");
    if (*options.proxy_login)
        set_proxy_login(curl, options.proxy_login);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &http->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "pmdaflamegraph/" FLAMEGRAPH_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->problem);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(curl, CURLOPT_READDATA, http);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, seek_body);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, http);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_reply);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, notice_standstill);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, http);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    *out = take(&http);
    return NULL;
}

static struct curl_slist *list_of(const char *lines)
{
    struct curl_slist *list = NULL;
    AUTO(free) char *copy = xstrdup(lines);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && *line;)
        if (!(list = curl_slist_append(list, line)))
            out_of_memory();
    return list;
}

static struct error *failure_of(const struct http *http, CURLcode code)
{
    /* libcurl's own words may quote a proxy's URL, with its password. */
    const char *problem =
        *http->problem && !strchr(http->problem, '@') ? http->problem : curl_easy_strerror(code);
    switch (code) {
    case CURLE_ABORTED_BY_CALLBACK:
        return error_new(UPLOAD_DELAYED, "no answer within %" PRIu64 " s: check the server",
                         (uint64_t)(http->options.timeout_ns / NS_PER_SECOND));
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return error_new(UPLOAD_REFUSED,
                         "the server's certificate is not trusted (%s): check endpoint under [s3], "
                         "and give its authority's PEM file as ca_file",
                         problem);
    case CURLE_URL_MALFORMAT:
        return error_new(UPLOAD_REFUSED, "%s: check the endpoints under [s3]", problem);
    default:
        return error_new(UPLOAD_DELAYED, "%s", problem);
    }
}

/* `status` is the proxy's own answer. */
static struct error *proxy_refusal(long status)
{
    if (status == 407)
        return error_new(UPLOAD_REFUSED, "the proxy wants a login, or another one: give "
                                         "USER:PASSWORD in proxy_login_file under [s3]");
    return error_new(status >= 500 ? UPLOAD_DELAYED : UPLOAD_REFUSED,
                     "the proxy answers with status %ld: check that it allows this server", status);
}

struct error *http_exchange(struct http *http, struct http_request request,
                            struct http_reply *reply)
{
    CURL *curl = http->curl;
    AUTO(curl_slist_free_all) struct curl_slist *headers = list_of(request.header_lines);
    http->request = &request;
    http->body_offset = http->bytes_moved = 0;
    http->moved_ns = clock_monotonic_ns();
    reply->body.size = http->headers.size = 0;
    const char *no_proxy = *http->options.no_proxy ? http->options.no_proxy : NULL;
    bool posts = text_equal(request.method, "POST");
    curl_easy_setopt(curl, CURLOPT_URL, request.url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, request.direct ? "*" : no_proxy);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, (long)(posts || text_equal(request.method, "PUT")));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, posts ? "POST" : NULL);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request.body_size);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply->body);
    CURLcode code = curl_easy_perform(curl);
    http->request = NULL;
    buffer_text(&reply->body);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
    long tunnel_status = 0;
    curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
    if (reply->status == 407 || (code != CURLE_OK && tunnel_status >= 300))
        return proxy_refusal(reply->status == 407 ? 407 : tunnel_status);
    /* A server may refuse a request and hang up without reading the rest of it. */
    return code == CURLE_OK || reply->status >= 300 ? NULL : failure_of(http, code);
}

const char *http_reply_header(struct http *http, const char *name)
{
    size_t length = strlen(name);
    for (size_t at = 0; at < http->headers.size; at += strlen(http->headers.data + at) + 1) {
        const char *line = http->headers.data + at;
        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return NULL;
}
