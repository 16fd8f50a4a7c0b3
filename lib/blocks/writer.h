/* Makes one block (block.h) of a collector's stacks. */
#pragma once

#include "blocks/block.h"
#include "model/profile.h"

struct block_writer;

/* The block begins at `start_ns`, or earlier if one of its stacks does. */
struct block_writer *block_writer_new(uint64_t start_ns, uint64_t scale);
void block_writer_free(struct block_writer *writer);
DEFINE_AUTO(block_writer_free, struct block_writer *)

/* Adds a MESSAGE_STACK. The writer must not be full. */
void block_writer_add(struct block_writer *writer, const struct message *message);

bool block_writer_is_full(const struct block_writer *writer);

/* What a block holds besides stacks. */
struct block_extras {
    const struct profile *known; /* its notes, and its origins of the block's frames; may be NULL */
    bool hurried;                /* spend little time on compressing */
};

/* Appends the block as it is so far; more may be added afterwards. Sets the head's `entries`, its
 * `start_ns` and the job's `scale`, and raises its `end_ns` to cover them. */
void block_writer_encode(const struct block_writer *writer, struct block_head *head,
                         struct block_extras extras, struct buffer *out);
