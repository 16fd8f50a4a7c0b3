/* The most recent blocks of a job, oldest first. All zeros is empty. */
#pragma once

#include "blocks/block.h"

/* Shared between rings, so that a job with from= copies nothing. */
struct kept_block {
    unsigned holders;
    struct block_head head;
    size_t size;
    uint8_t bytes[];
};

struct block_ring {
    ARRAY(struct kept_block *) blocks;
    uint64_t bytes;
};

void block_ring_release(struct block_ring *ring);
DEFINE_AUTO_VALUE(block_ring_release, struct block_ring)

/* Copies the block, if its head can be read. */
struct error *block_ring_add(struct block_ring *ring, const void *bytes, size_t size);

void block_ring_share(struct block_ring *ring, struct kept_block *block);

/* Drops the blocks that end by `before_ns`, and the oldest while they take more than `max_bytes`.
 * The newest always stays. */
void block_ring_trim(struct block_ring *ring, uint64_t before_ns, uint64_t max_bytes);

/* The ring must not be empty. */
static inline const struct block_head *block_ring_newest(const struct block_ring *blocks)
{
    return &blocks->blocks.items[blocks->blocks.count - 1]->head;
}
