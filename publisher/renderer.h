/* Turns a collector's messages into a job's files, in a child process that has no privilege and no
 * descriptor of the store: what the collector sends may be an attacker's. */
#pragma once

#include "store/store.h"

struct renderer {
    int files[STORE_METADATA]; /* in memory */
    /* On success a struct quality, then the notes that drawing added, a line each; on failure the
     * reason. */
    int report;
};

/* The child itself. */
__attribute__((noreturn)) void renderer_run(void);

/* Gives the child its files, and it starts to read standard input. Release the renderer after a
 * failure too. */
struct error *renderer_start(struct renderer *renderer);

/* Waits for the files. A job that never started leaves them empty. */
struct error *renderer_await(const struct renderer *renderer);

void renderer_add_notes(const struct renderer *renderer, struct summary *job);

void renderer_release(struct renderer *renderer);
DEFINE_AUTO_VALUE(renderer_release, struct renderer)
