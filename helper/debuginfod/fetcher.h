/* The one process of a collector that uses the network. It runs without privilege, is told nothing
 * but build ids, and answers with descriptors of debug files. It ends when its client has. */
#pragma once

#include "collector/arguments.h"
#include "symbols/elf_file.h"

struct fetch_request {
    int ticket; /* from 0; see fetch_reply_number() */
    char build_id[BUILD_ID_TEXT_BYTES];
};

enum {
    FETCH_MAX_ERRNO = 256,
    FETCH_MAX_TICKETS = 1 << 16,
};

/* The answer is a `struct reply` with this number. ENOENT means that no server has the file, and
 * ELIBACC that libdebuginfod is not installed. */
static inline int fetch_reply_number(int ticket, int failure)
{
    return ticket * FETCH_MAX_ERRNO + failure;
}

/* With a `pid` of 0 and a `socket` of -1 there is none, as no server is configured. */
struct fetcher {
    pid_t pid;
    int socket; /* for downloads_new(), in the process that names */
};

/* `flamegraph-helper fetch`. */
struct error *fetcher_confine(void);
int fetcher_run(const struct collector_arguments *arguments);

/* The one that the monitor has started. */
struct fetcher fetcher_find(void);

/* Closes our copy of the socket and waits; every other copy must be closed by then. */
void fetcher_finish(struct fetcher *fetcher);
DEFINE_AUTO_VALUE(fetcher_finish, struct fetcher)
