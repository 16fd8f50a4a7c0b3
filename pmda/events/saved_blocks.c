#include "events/saved_blocks.h"

void saved_blocks_format(const struct block_ring *blocks, struct buffer *file)
{
    ARRAY_EACH (block, &blocks->blocks) {
        buffer_add_varint(file, (*block)->size);
        buffer_add(file, (*block)->bytes, (*block)->size);
    }
}

struct error *saved_blocks_parse(const struct buffer *file, struct block_ring *blocks)
{
    struct error *err = NULL;
    for (struct cursor rest = cursor_over(file->data, file->size); !err && cursor_left(&rest);) {
        struct cursor block = cursor_slice(&rest, cursor_varint(&rest), 1);
        err = block.size ? block_ring_add(blocks, block.data, block.size)
                         : error_new(ERROR_MALFORMED, "it is cut short");
    }
    return err ? error_prefix(err, "cannot read all of recent.blocks") : NULL;
}
