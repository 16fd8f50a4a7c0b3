/* All that the worker can ask of the sampler, over a SOCK_SEQPACKET pair. Each call gets one reply:
 * a number, and for the CALL_OPEN ones a read-only descriptor. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum call_type {
    CALL_READY,          /* sampling may begin */
    CALL_OPEN_MAPPED,    /* subject: a file of the feed */
    CALL_OPEN_DEBUG,     /* subject: a file of the feed; detail: enum debug_place; path */
    CALL_RELEASE_MAPPED, /* subject: a file of the feed; detail: how many mappings of it came */
    CALL_OPEN_PERF_MAP,  /* subject: a pid */
    CALL_ASK_JVM,        /* subject: a pid; detail: whether it may be signalled; see attach/jvm.h */
    CALL_OPEN_MEMORY,    /* subject: a pid; detail: which file, as for MONITOR_OPEN_PROC */
    CALL_OPEN_KALLSYMS,
    CALL_OPEN_MODULES,
    CALL_HOLD,  /* start holding sampled threads */
    CALL_PIN,   /* subject: a mailbox; detail: the tid of the worker's thread that serves it */
    CALL_PROBE, /* subject: a file of the feed, or 0 after the last; detail: see channel/probe.h */
    CALL_COUNT
};

struct call {
    uint32_t type;
    uint32_t subject;
    uint64_t detail;
    char path[PATH_MAX]; /* sent only up to its NUL */
};

struct reply {
    int number; /* minus errno on failure */
    int fd;     /* or -1 */
};

/* The worker's side; any of its threads may call. `path` may be NULL. */
struct reply call_make(int socket, enum call_type type, uint32_t subject, uint64_t detail,
                       const char *path);

/* The sampler's side. False if the worker has gone, or sent what is not a call. */
bool call_receive(int socket, struct call *call);

/* Never blocks. Closes the reply's descriptor. */
bool call_answer(int socket, struct reply reply);

/* Waits for what call_answer() sends. */
struct reply call_receive_reply(int socket);
