#include "http.h"

#include "base/clock.h"
#include "base/memory.h"
#include "s3/upload_attempt.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <sys/param.h>

enum {
    MAX_REPLY_BYTES = 65536
};

DEFINE_AUTO(curl_slist_free_all, struct curl_slist *)

struct http {
    CURL *curl;
    uint64_t timeout_ns;
    char problem[CURL_ERROR_SIZE];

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
    return clock_monotonic_ns() - http->moved_ns >= http->timeout_ns;
}

struct error *http_open(const struct buffer *authorities, uint64_t timeout_ns, struct http **out)
{
    AUTO(http_free) struct http *http = xcalloc(1, sizeof(*http));
    http->timeout_ns = timeout_ns;
    CURL *curl = http->curl = curl_easy_init();
    struct curl_blob trusted = { authorities->data, authorities->size, CURL_BLOB_COPY };
    if (!curl || curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https") ||
        (trusted.len && (curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &trusted) ||
                         curl_easy_setopt(curl, CURLOPT_CAINFO, NULL) ||
                         curl_easy_setopt(curl, CURLOPT_CAPATH, NULL))))
        return error_new(UPLOAD_REFUSED, "cannot set libcurl up: it must be 7.85 or later");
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
                         (uint64_t)(http->timeout_ns / NS_PER_SECOND));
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

struct error *http_exchange(struct http *http, struct http_request request,
                            struct http_reply *reply)
{
    CURL *curl = http->curl;
    AUTO(curl_slist_free_all) struct curl_slist *headers = list_of(request.header_lines);
    http->request = &request;
    http->body_offset = http->bytes_moved = 0;
    http->moved_ns = clock_monotonic_ns();
    reply->body.size = 0;
    curl_easy_setopt(curl, CURLOPT_URL, request.url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, request.direct ? "*" : NULL);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, (long)(strcmp(request.method, "PUT") == 0));
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request.body_size);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply->body);
    CURLcode code = curl_easy_perform(curl);
    http->request = NULL;
    buffer_text(&reply->body);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
    /* A server may refuse a request and hang up without reading the rest of it. */
    return code == CURLE_OK || reply->status >= 300 ? NULL : failure_of(http, code);
}

const char *http_header(struct http *http, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(http->curl, name, 0, CURLH_HEADER, -1, &header) ? NULL : header->value;
}
