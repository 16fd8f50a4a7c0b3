/* Looking users up. */
#pragma once

#include "base/error.h"
#include "os/identity.h"

#define DEFAULT_AGENT_USER "flamegraph"
#define DEFAULT_UNPRIVILEGED_USER "nobody"

/* `name` may be a number, which needs no account and then stands for the group too. */
struct error *identity_of_user(const char *name, struct identity *out);

/* That user if this process can become another, else its own. */
struct error *identity_unprivileged(const char *name, struct identity *out);
