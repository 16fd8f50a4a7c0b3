/* The seccomp filters of confined processes. */
#pragma once

#include "base/error.h"

enum reach {
    /* Only the descriptors that it has or is sent: no file, socket, program or other process. */
    REACH_NOTHING,
    /* Also sockets, and the files of its user; still no program or other process. */
    REACH_NETWORK,
    /* The files of its user, and its children's exits; no new socket, program or other process. */
    REACH_FILES,
    /* Likewise, but files only for reading; and the perf events that it is sent. */
    REACH_EVENTS,
    /* No filter. */
    REACH_ALL,
};

/* Takes no_new_privs. Any other call fails with ENOSYS, on which libraries fall back to an older
 * one or do without. */
struct error *syscall_filter_load(enum reach reach);
