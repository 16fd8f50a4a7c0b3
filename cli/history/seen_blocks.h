/* Which of a job's blocks have been seen, and what their heads say of its quality. */
#pragma once

#include "history/window.h"

#include "blocks/block.h"

struct stretch {
    uint64_t number, first_sequence, entries, start_ns, end_ns;
    struct quality before, after;
};

/* All zeros is none. */
struct seen_blocks {
    ARRAY(struct stretch) all; /* by number */
};

/* Returns false if the block has nothing new. One that was seen while it was still open comes
 * again with more: *earlier is then what was seen, and otherwise is that block while empty. */
bool seen_blocks_add(struct seen_blocks *seen_blocks, const struct block_head *head,
                     struct stretch *earlier);

/* The lost samples of the blocks that meet the window, with the samples of those that are
 * missing there as lost; of a gap, the part that the window has of its time. `first` stands for
 * what came before any block, and `last`, unless NULL, for the job's end. */
struct quality seen_blocks_losses(const struct seen_blocks *seen_blocks, struct window window,
                                  struct stretch first, const struct stretch *last);
