/* The seccomp filters of confined processes. */
#pragma once

#include "base/error.h"

enum reach {
    /* Only the descriptors that it has or is sent: no file, socket, program or other process. */
    REACH_NOTHING,
    /* Also sockets, and the files of its user; still no program or other process. */
    REACH_NETWORK,
};

/* Takes no_new_privs. Any other call fails with EPERM rather than killing, as libraries try things
 * that they can do without. */
struct error *syscall_filter_load(enum reach reach);
