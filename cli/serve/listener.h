/* Where the server listens, and whether with TLS. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>
#include <sys/socket.h>

struct listener {
    struct sockaddr_storage address;
    socklen_t address_size;
    struct buffer certificate, key; /* in PEM form; empty without TLS */
};

void listener_release(struct listener *listener);
DEFINE_AUTO_VALUE(listener_release, struct listener)

/* HOST, HOST:PORT, an IPv6 address, or [ADDRESS]:PORT. `port` is for those that have none. */
struct error *listener_set_address(struct listener *listener, const char *text, unsigned port);

struct error *listener_load_tls(struct listener *listener, const char *certificate_path,
                                const char *key_path);

bool listener_is_on_loopback(const struct listener *listener);

/* A port of 0 becomes the one that was free. */
struct error *listener_open(struct listener *listener, int *out);

/* With a slash at its end. The caller frees it. */
char *listener_url(const struct listener *listener);
