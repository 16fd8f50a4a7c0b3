/* Calling the monitor, from one thread of a process. */
#pragma once

#include "base/error.h"
#include "monitor/protocol.h"

struct monitor_result {
    struct monitor_reply reply;
    struct packet_fds fds; /* the caller's to close */
};

/* Takes the socket over. */
struct error *monitor_connect(int socket);

/* Waits for the monitor to clean up and exit, unless it cannot. It must be a child. */
void monitor_disconnect(void);

const struct monitor_facts *monitor_facts(void);

/* It becomes readable only if the monitor dies. */
int monitor_socket(void);

/* These two are of the monitor and its current fork. */
bool monitor_is(pid_t pid);
uint64_t monitor_cpu_ns(void);

/* These return false if the text does not fit. The list ends with NULL. */
bool monitor_set_text(struct monitor_call *call, const char *text);
bool monitor_set_words(struct monitor_call *call, const char *const *words);

#define PASSING(...)                                                                               \
    (&(struct packet_fds){ sizeof((int[]){ __VA_ARGS__ }) / sizeof(int), { __VA_ARGS__ } })

/* A failure also sets errno. `fds` may be NULL, and so may `result` if there is none. */
struct error *monitor_call(const struct monitor_call *call, const struct packet_fds *fds,
                           struct monitor_result *result);

/* For a call that gives one descriptor. Returns -1 with errno set. */
int monitor_open(const struct monitor_call *call, const struct packet_fds *fds);

struct monitor_patience {
    uint64_t subject;             /* any number that stands for what may not answer */
    unsigned blocked_ms, most_ms; /* as for stall_await() */
};

/* For a call that can block. A fork of the monitor answers it, and is left behind if it does not:
 * errno is then ETIMEDOUT, as it is at once for that subject until the fork has got through. */
struct error *monitor_try(const struct monitor_call *call, const struct packet_fds *fds,
                          struct monitor_patience patience, struct monitor_result *result);
