/* Giving up everything but the descriptors that a process already has or is sent. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Closes all descriptors but standard output, standard error and `kept`; becomes `user` if root;
 * drops all capabilities; and forbids opening files, sockets, programs and processes. The process
 * dies with `parent`. Call it before starting threads. */
struct error *confine(const char *user, const int kept[2], pid_t parent);
