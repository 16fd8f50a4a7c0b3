/* Blocks that an exiting agent leaves in a file for the next one. Each has its size before it, as a
 * varint, and its own version within it. */
#pragma once

#include "blocks/ring.h"
#include "config/config.h"

struct error *saved_blocks_leave(const struct config *config, const struct block_ring *blocks);

/* Adds the blocks up to any damage, and removes the file. That there is none is no error. */
struct error *saved_blocks_take(const struct config *config, struct block_ring *blocks);
