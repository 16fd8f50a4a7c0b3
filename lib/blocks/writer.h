/* Makes one block (block.h) of a collector's stacks. */
#pragma once

#include "blocks/block.h"

struct block_writer;

/* The block begins at `start_ns`, or earlier if one of its stacks does. */
struct block_writer *block_writer_new(uint64_t start_ns, uint64_t scale);
void block_writer_free(struct block_writer *writer);
DEFINE_AUTO(block_writer_free, struct block_writer *)

/* The writer must not be full. The stack has a frame that is not covered. */
void block_writer_add(struct block_writer *writer, const struct block_stack *stack);

/* Call it before stacks whose `frames` are numbered otherwise than those before. */
void block_writer_forget_ids(struct block_writer *writer);

bool block_writer_is_full(const struct block_writer *writer);

/* What a block holds besides stacks. */
struct block_extras {
    char *const *notes;
    size_t note_count;
    bool hurried; /* spend little time on compressing */
};

/* Appends the block as it is so far; more may be added afterwards. Sets the head's `entries`, its
 * `start_ns` and the job's `scale`, and raises its `end_ns` to cover them. */
void block_writer_encode(const struct block_writer *writer, struct block_head *head,
                         struct block_extras extras, struct buffer *out);
