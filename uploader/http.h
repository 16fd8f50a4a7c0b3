/* One HTTP exchange at a time, over a connection that is kept. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

struct http;

struct http_request {
    const char *method, *url;
    const char *header_lines; /* each ends with a line break */
    const void *body;         /* of a PUT or a POST */
    size_t body_size;
    bool direct; /* past any proxy */
};

struct http_reply {
    long status;
    struct buffer body; /* its start, as text */
};

void http_reply_release(struct http_reply *reply);
DEFINE_AUTO_VALUE(http_reply_release, struct http_reply)

/* Strings are borrowed, and "" for the system's or the environment's choice. */
struct http_options {
    const char *ca_file;
    const char *proxy, *no_proxy, *proxy_login;
    uint64_t timeout_ns; /* an exchange fails once it has stood still for so long */
};

struct error *http_open(struct http_options options, struct http **out);
void http_free(struct http *http);
DEFINE_AUTO(http_free, struct http *)

/* Any status is a success. A failure is UPLOAD_DELAYED or UPLOAD_REFUSED. */
struct error *http_exchange(struct http *http, struct http_request request,
                            struct http_reply *reply);

/* A header of the latest reply, or NULL. It lasts until the next call. */
const char *http_reply_header(struct http *http, const char *name);
