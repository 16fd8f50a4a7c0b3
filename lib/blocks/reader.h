/* Makes a block of its bytes, or of the text of a readable record. */
#pragma once

#include "blocks/block.h"

/* The head points into `bytes`. A later version is ERROR_UNSUPPORTED. */
struct error *block_read_head(struct cursor bytes, struct block_head *head);

/* Without `detail`, which is quicker, frames have only what their names tell. So have those of the
 * first release's blocks. Release the block after a failure too. */
struct error *block_decode(const struct block_head *head, bool detail, struct block *block);

/* A block of one entry, with the frames of a folded stack. It borrows the thread's strings. */
void block_of_text(const struct block_stack *stack, const char *text, struct block *block);
