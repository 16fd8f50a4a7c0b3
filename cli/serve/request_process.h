/* The process that answers one call. libpcp blocks, keeps a current context, and faults on some
 * damaged archives; apart like this, a slow host or a bad archive costs one request. */
#pragma once

#include "serve/routes.h"

#include <sys/types.h>

struct request_process {
    pid_t pid; /* 0 once it has been waited for */
    int fd;    /* its output, which never blocks */
};

struct error *request_process_start(const struct route *route, struct call *call,
                                    struct request_process *request_process);

/* Once its output has ended: why the answer is not whole, or NULL. */
struct error *request_process_finish(struct request_process *request_process);

/* Kills it if it still runs, and does not wait for that. */
void request_process_release(struct request_process *request_process);

/* Collects those that were killed, as far as they have ended. */
void request_process_reap_killed(void);

/* Forks a process that ends when this one does. Returns as fork() does. */
pid_t request_process_fork(void);
