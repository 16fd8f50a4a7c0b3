/* Reading a target's memory. It is hostile, and changes unless the thread is held.
 *
 * A read costs about 2 us whatever its size up to a page, so whole pages are fetched and kept until
 * remote_forget(). Like a cursor, a failed read yields zeros and is remembered. One thread uses a
 * remote at a time. */
#pragma once

#include "base/cleanup.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    REMOTE_PAGE_BYTES = 4096,
    REMOTE_KEPT_PAGES = 32,
};

struct remote {
    int fd; /* of /proc/PID/mem; borrowed */
    bool failed;
    unsigned reads; /* system calls since remote_forget() */
    size_t kept, latest;
    uint64_t page_address[REMOTE_KEPT_PAGES];
    uint8_t page[REMOTE_KEPT_PAGES][REMOTE_PAGE_BYTES];
};

/* Drops the kept pages and the failure, and reads from `fd` from now on. */
void remote_forget(struct remote *remote, int fd);

bool remote_read(struct remote *remote, uint64_t address, void *out, size_t size);

/* For a stack, whose end is not known: returns how many of the bytes are mapped. */
size_t remote_read_some(struct remote *remote, uint64_t address, void *out, size_t size);

/* Copies a NUL-terminated string, cut to fit. */
bool remote_string(struct remote *remote, uint64_t address, char *out, size_t size);

#define DEFINE_REMOTE_READER(name, type)                                                           \
    static inline type name(struct remote *remote, uint64_t address)                               \
    {                                                                                              \
        type value;                                                                                \
        remote_read(remote, address, &value, sizeof(value));                                       \
        return value;                                                                              \
    }

DEFINE_REMOTE_READER(remote_u8, uint8_t)
DEFINE_REMOTE_READER(remote_u16, uint16_t)
DEFINE_REMOTE_READER(remote_u32, uint32_t)
DEFINE_REMOTE_READER(remote_u64, uint64_t)
