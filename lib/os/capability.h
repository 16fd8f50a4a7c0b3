/* The capabilities of the calling thread. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>

#define CAPABILITY_BIT(capability) (UINT64_C(1) << (capability))

struct capabilities {
    uint64_t effective, permitted, inheritable;
};

struct capabilities capabilities_get(void);
bool capabilities_set(struct capabilities wanted);

/* Leaves only those in the bounding set. It does nothing without CAP_SETPCAP; no_new_privs closes
 * the same door. */
void capabilities_bound(uint64_t kept);

/* Whether it is in effect, in whichever user namespace this is. */
bool capability_held(int capability);

/* Likewise, and in the first user namespace, where alone it counts for perf events. */
bool capability_held_on_host(int capability);

/* Whether uid 0 is the only one of this user namespace, and an ordinary user outside it. */
bool capability_namespace_has_one_user(void);
