/* Makes a block of its bytes, or of the text of a readable record. */
#pragma once

#include "blocks/block.h"

/* The head points into `bytes`. A later version is ERROR_UNSUPPORTED. */
struct error *block_read_head(struct cursor bytes, struct block_head *head);

/* What a block gets besides its shown stacks. Each takes longer than the one before. */
enum block_frames {
    BLOCK_NO_FRAMES,    /* `frames` and `nodes` stay empty */
    BLOCK_SHOWN_FRAMES, /* with only what their names tell; the first release's have no more */
    BLOCK_WHOLE_FRAMES,
};

/* Release the block after a failure too. */
struct error *block_decode(const struct block_head *head, enum block_frames frames,
                           struct block *block);

/* A block of one entry, with the frames of a folded stack. It borrows the thread's strings. */
void block_of_text(const struct block_stack *stack, const char *text, struct block *block);
