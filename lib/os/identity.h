/* Acting as another user: for a moment, or for good. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

#define DEFAULT_UNPRIVILEGED_USER "nobody"

struct identity {
    uid_t uid;
    gid_t gid;
};

struct error *identity_of_user(const char *name, struct identity *out);

/* True for root, and with CAP_SETUID and CAP_SETGID. */
bool identity_can_change(void);

/* That user if this process can become another, else its own. */
struct error *identity_unprivileged(const char *name, struct identity *out);

/* Calls open_it(context) with the calling thread's effective ids set to `who`, and no capabilities
 * in effect unless that is root. Returns its result, with its errno. Fails with EPERM if this
 * process cannot act as `who`.
 *
 * The process loses its supplementary groups for good, and the kernel clears the thread's
 * PR_SET_PDEATHSIG. */
int identity_open_as(struct identity who, int (*open_it)(const void *context), const void *context);

/* Drops every capability and sets no_new_privs, for good, having become `who` if it can change its
 * user. That may be root, who then keeps the uid alone. Call it before starting threads. */
struct error *identity_become(struct identity who);
