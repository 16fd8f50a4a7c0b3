/* A /proc that is mounted with hidepid shows a process without privilege only its own user's. */
#pragma once

#include <sys/types.h>

/* For a process with privilege whose children will have none. Returns the group that they need in
 * order to see all processes, or 0. Where there is no such group, it gives this process a mount
 * namespace with a /proc of its own. */
gid_t proc_visibility_ensure(void);
