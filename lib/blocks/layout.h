/* What the reader and the writer of blocks agree on. See docs/blocks.md. */
#pragma once

#include "base/clock.h"
#include "blocks/block.h"

#define BLOCK_MAGIC "FGB"
#define BLOCK_TICK_NS (MESSAGE_TICK_MS * NS_PER_MS)

/* Like values lie together, so that each column compresses by its own statistics. */
enum block_column {
    COLUMN_NAMES,
    COLUMN_FRAMES,
    COLUMN_BRANCHES,
    COLUMN_THREADS,
    COLUMN_TIMES,
    COLUMN_THREAD_REFS,
    COLUMN_STACK_REFS,
    COLUMN_COUNTS,
    COLUMN_WEIGHTS,
    COLUMN_ORIGINS,
    COLUMN_NOTES,
    COLUMN_COUNT
};

/* A reference is the number of an earlier item, counted from 1, or this. */
enum {
    REFERENCE_NEW = 0
};

static inline uint64_t zigzag_encode(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t zigzag_decode(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

/* The address in "[module+0x1f00]", or 0. */
static inline uint64_t spelled_address(const char *frame)
{
    const char *plus = strrchr(frame, '+');
    return plus && strncmp(plus, "+0x", 3) == 0 ? strtoull(plus + 1, NULL, 16) : 0;
}
