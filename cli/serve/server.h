/* The dashboard's HTTP server: one thread that never waits for a host or an archive. */
#pragma once

#include "serve/listener.h"
#include "serve/sources.h"

struct server;

/* Borrows all of these. `read_token` may be NULL. */
struct error *server_open(struct listener *listener, const char *token, const char *read_token,
                          const struct sources *sources, struct server **out);
void server_free(struct server *server);
DEFINE_AUTO(server_free, struct server *)

/* Until SIGINT, SIGTERM or SIGHUP. */
struct error *server_run(struct server *server);
