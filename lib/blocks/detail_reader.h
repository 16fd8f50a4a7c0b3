/* Reads the columns that turn a block's shown stacks into whole ones. docs/contributing/blocks.md
 * has the terms.
 */
#pragma once

#include "blocks/columns.h"

/* The block has its entries, and the frame that each name spells. This adds the true frames, and
 * sets `nodes` and the entries' leaves, unless it finds the columns invalid. */
void detail_read(struct columns *in, struct block *block);
