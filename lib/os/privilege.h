/* Giving up all that a process does not need for its job. docs/access.md says who does. */
#pragma once

#include "base/error.h"
#include "os/syscall_filter.h"

#include <stdbool.h>
#include <sys/types.h>

enum {
    CONFINED_HEAP_MB = 4096,
    CONFINED_FILE_MB = 1024,
};

struct confinement {
    enum reach reach;
    /* The descriptors to keep; -1 is passed over. Standard ones that are not among them become
     * /dev/null, so that a log or terminal is out of reach too. */
    const int *kept;
    size_t kept_count;
    pid_t parent; /* of the same user, with whom it dies; or 0 */
};

#define KEEPING(...)                                                                               \
    .kept = (const int[]){ __VA_ARGS__ }, .kept_count = sizeof((int[]){ __VA_ARGS__ }) / sizeof(int)

/* For the programs that run as the agent's user. Drops every capability, and sets no_new_privs and
 * a filter of system calls, for good. Call it before starting threads. Unless it `stays_traceable`,
 * other processes of its user cannot read its memory. */
struct error *privilege_drop(enum reach reach, bool stays_traceable);

/* For those that parse a target's bytes or use the network. Likewise, and also limits its resources
 * and descriptors, and refuses to go on as root. */
struct error *privilege_give_up(struct confinement confinement);

/* If memory runs out, the kernel is to take this process and its children before any other. */
void privilege_yield_to_oom_killer(void);
