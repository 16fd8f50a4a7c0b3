/* Acting as another user: for a moment, or for good. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct identity {
    uid_t uid;
    gid_t gid;
};

/* True for root, and with CAP_SETUID and CAP_SETGID. */
bool identity_can_change(void);

/* Calls open_it(context) with the calling thread's effective ids set to `who`, and no capabilities
 * in effect unless that is root. Returns its result, with its errno. Fails with EPERM if this
 * process cannot act as `who`.
 *
 * The process loses its supplementary groups for good, and the kernel clears the thread's
 * PR_SET_PDEATHSIG. */
int identity_open_as(struct identity who, int (*open_it)(const void *context), const void *context);

/* Changes all ids for good, and keeps the permitted capabilities. Call it before starting threads.
 */
bool identity_assume(struct identity who, const gid_t *groups, size_t group_count);
