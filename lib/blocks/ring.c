#include "blocks/ring.h"

#include "blocks/reader.h"

static void let_go(struct kept_block *block)
{
    if (!--block->holders)
        free(block);
}

void block_ring_release(struct block_ring *ring)
{
    ARRAY_EACH (block, &ring->blocks)
        let_go(*block);
    free(ring->blocks.items);
    *ring = (struct block_ring){ 0 };
}

struct error *block_ring_add(struct block_ring *ring, const void *bytes, size_t size)
{
    AUTO(free) struct kept_block *block = xmalloc(sizeof(*block) + size);
    *block = (struct kept_block){ .size = size };
    memcpy(block->bytes, bytes, size);
    TRY(block_read_head(cursor_over(block->bytes, size), &block->head));
    block_ring_share(ring, take(&block));
    return NULL;
}

void block_ring_share(struct block_ring *ring, struct kept_block *block)
{
    block->holders++;
    ring->bytes += block->size;
    *ARRAY_PUSH(&ring->blocks) = block;
}

void block_ring_trim(struct block_ring *ring, uint64_t before_ns, uint64_t max_bytes)
{
    struct kept_block **blocks = ring->blocks.items;
    size_t dropped = 0;
    for (; dropped + 1 < ring->blocks.count &&
           (blocks[dropped]->head.end_ns <= before_ns || ring->bytes > max_bytes);
         dropped++) {
        ring->bytes -= blocks[dropped]->size;
        let_go(blocks[dropped]);
    }
    ring->blocks.count -= dropped;
    if (dropped)
        memmove(blocks, blocks + dropped, ring->blocks.count * sizeof(*blocks));
}
