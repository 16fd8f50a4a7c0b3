/* The fetcher's client: asks for debug files without blocking, and keeps the job's deadline.
 * Every function accepts NULL, which stands for no server. */
#pragma once

#include "base/cleanup.h"

struct downloads;

/* Takes the fetcher's socket; returns NULL for -1. `wait_ms` is how long answers may be outstanding
 * in all, or 0 for the default. */
struct downloads *downloads_new(int socket, unsigned wait_ms);
void downloads_free(struct downloads *downloads);
DEFINE_AUTO(downloads_free, struct downloads *)

/* For DEBUG_BY_SERVER: a descriptor, -1, or until the deadline DEBUG_PENDING. */
int downloads_open(struct downloads *downloads, const char *build_id);

/* Blocks until something that is pending may no longer be. */
void downloads_wait(struct downloads *downloads);

/* Brings the deadline forward to now. */
void downloads_give_up(struct downloads *downloads);

/* A sentence about what failed or was given up, or NULL. It comes once; the caller frees it. */
char *downloads_take_note(struct downloads *downloads);
