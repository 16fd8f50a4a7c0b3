/* Writes the columns that turn a block's shown stacks into whole ones. docs/contributing/blocks.md
 * has the terms.
 */
#pragma once

#include "blocks/layout.h"

struct detail_writer;

/* It appends to its own of these columns, and reads those frames, for as long as it lasts. */
struct detail_writer *detail_writer_new(struct buffer columns[COLUMN_COUNT],
                                        const struct frame_table *frames);
void detail_writer_free(struct detail_writer *writer);

/* A frame of a stack. `shown` is its node among the shown stacks, and `name` its name there; both
 * are 0 for one that is covered. */
struct placed_frame {
    frame_id frame;
    uint32_t shown, name;
};

/* Adds the next entry's stack, whose first frame is not covered. */
void detail_writer_add(struct detail_writer *writer, const struct placed_frame *stack,
                       size_t depth);

/* That a reader will make. */
size_t detail_writer_nodes(const struct detail_writer *writer);
