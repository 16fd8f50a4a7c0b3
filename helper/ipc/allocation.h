/* What the sampler and the worker tell each other in kind=alloc and kind=heap. */
#pragma once

#include "arch/registers.h"
#include "ipc/probe.h"

#include <sys/types.h>

/* What a probed function does. It is in the upper half of a probe's flags. */
enum probe_role {
    ROLE_RETURNS,          /* not a function, but an instruction that leaves one */
    ROLE_FOLLOWS,          /* nor this, but one of its next instructions, to time a probe by */
    ROLE_FREES,            /* (address) */
    ROLE_ALLOCATES,        /* (bytes) */
    ROLE_ALLOCATES_ARRAY,  /* (count, bytes) */
    ROLE_ALLOCATES_SECOND, /* (alignment, bytes) */
    ROLE_ALLOCATES_THIRD,  /* (result, alignment, bytes) */
    ROLE_REALLOCATES,      /* (address, bytes) */
    ROLE_JAVA_BUFFER,      /* (class, object, the new buffer's bytes, the object's bytes) */
    ROLE_JAVA_OBJECT,      /* (class, object, bytes) */
};

enum {
    PROBE_HAS_RETURNS = 1 << 2, /* with PROBE_ENTRY: its returns can be probed */
    PROBE_ROLE_SHIFT = 4,
};

/* The `detail` of the CALL_PROBE that follows a batch of probes. */
enum memory_wish {
    WISH_FAULTS = 1 << 0,
    WISH_PAIRS = 1 << 1, /* returns and frees are probed too, so that blocks have addresses */
};

/* Of a function at its first instruction. `index` is from 0 to 3. */
static inline uint64_t probe_argument(const struct registers *registers, unsigned index)
{
    const uint8_t numbers[] = { BY_ARCHITECTURE(X86_RDI, 0), BY_ARCHITECTURE(X86_RSI, 1),
                                BY_ARCHITECTURE(X86_RDX, 2), BY_ARCHITECTURE(X86_RCX, 3) };
    return registers->value[numbers[index]];
}

static inline uint64_t probe_result(const struct registers *registers)
{
    return registers->value[BY_ARCHITECTURE(X86_RAX, 0)];
}

enum {
    FINGERPRINT_BYTES = 64
};

/* Of a block's first bytes. Never 0. */
static inline uint32_t allocation_fingerprint(const uint8_t *bytes, size_t size)
{
    uint32_t hash = 2166136261U;
    while (size--)
        hash = (hash ^ *bytes++) * 16777619U;
    return hash | 1;
}

enum allocation_event {
    BLOCK_ALLOCATED, /* its address is 0 if unknown */
    BLOCK_FREED,
    BLOCKS_UNWATCHED, /* from here on, any block of any process may be freed unseen */
    PAGE_TOUCHED,
};

/* FEED_ALLOCATION. The worker discards the kept stack. */
struct feed_allocation {
    enum allocation_event event;
    pid_t pid, tid;
    uint32_t kept;
    uint64_t time_ns, address, bytes;
    uint64_t objects;
    uint32_t fingerprint; /* as its burst ended, or 0 */
    bool is_resize;       /* the block that realloc() was given, or that it returned in its place */
    bool is_early; /* a free so early in its burst that the block may be a temporary from just
                      before */
    double times;  /* how many such events it stands for; 0 if it only shows that an address is
                      reused */
};
