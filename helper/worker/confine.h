/* Giving up everything but the descriptors that a process already has or is sent. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Closes all descriptors but standard output, standard error and `kept_fd`; becomes `user` if root;
 * drops all capabilities; and forbids opening files, sockets, programs and processes. The process
 * dies with `parent`. Call it before starting threads. */
struct error *confine(const char *user, int kept_fd, pid_t parent);
