/* A bit for every possible pid, which one thread changes while others read it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    PID_SET_LIMIT = 4 * 1024 * 1024 /* the kernel's PID_MAX_LIMIT */
};

struct pid_set {
    _Atomic uint8_t bits[PID_SET_LIMIT / 8];
};

static inline bool pid_set_has(const struct pid_set *set, uint32_t pid)
{
    return pid < PID_SET_LIMIT && set->bits[pid / 8] >> pid % 8 & 1;
}

static inline void pid_set_put(struct pid_set *set, uint32_t pid, bool member)
{
    if (pid < PID_SET_LIMIT && pid_set_has(set, pid) != member)
        set->bits[pid / 8] ^= 1 << pid % 8;
}
