/* libmicrohttpd, loaded when the dashboard starts. Linked, it would add GnuTLS and eight more
 * libraries to the start of every `fold` and `render`. */
#pragma once

#include "base/error.h"

#include <microhttpd.h>

/* clang-format off */
#define HTTP_FUNCTIONS(ROW) \
    ROW(start_daemon) ROW(stop_daemon) ROW(get_daemon_info) ROW(get_timeout) ROW(run) \
    ROW(get_connection_info) ROW(get_connection_values_n) ROW(lookup_connection_value) \
    ROW(suspend_connection) ROW(resume_connection) ROW(basic_auth_get_username_password) ROW(free) \
    ROW(create_response_from_buffer) ROW(create_response_from_callback) \
    ROW(add_response_header) ROW(queue_response) ROW(destroy_response)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared */
#define HTTP_MEMBER(name) __typeof__(MHD_##name) *name;

/* http.run is MHD_run, and so on. */
extern struct http {
    HTTP_FUNCTIONS(HTTP_MEMBER)
} http;

struct error *http_load(void);

/* A header of the request, or NULL. */
const char *http_header(struct MHD_Connection *connection, const char *name);
