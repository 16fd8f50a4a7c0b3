/* The dashboard's HTTP server: one thread that never waits for a host or an archive. */
#pragma once

#include "serve/sources.h"

struct server;

/* Listens on loopback; on any free port for 0. Borrows the token and the sources. */
struct error *server_open(unsigned port, const char *token, const struct sources *sources,
                          struct server **out);
void server_free(struct server *server);
DEFINE_AUTO(server_free, struct server *)

unsigned server_port(const struct server *server);

/* Until SIGINT, SIGTERM or SIGHUP. */
struct error *server_run(struct server *server);
