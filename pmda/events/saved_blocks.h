/* Blocks that an exiting agent leaves in a file for the next one. Each has its size before it, as a
 * varint, and its own version within it. */
#pragma once

#include "base/buffer.h"
#include "blocks/ring.h"

void saved_blocks_format(const struct block_ring *blocks, struct buffer *file);

/* Adds the blocks of the file's bytes, up to any damage. */
struct error *saved_blocks_parse(const struct buffer *file, struct block_ring *blocks);
