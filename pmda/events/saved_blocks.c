#include "events/saved_blocks.h"

#include "base/file.h"

#include <fcntl.h>

static char *path_of(const struct config *config)
{
    return xasprintf("%s/recent.blocks", config->state_dir);
}

struct error *saved_blocks_leave(const struct config *config, const struct block_ring *blocks)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    ARRAY_EACH (block, &blocks->blocks) {
        buffer_add_varint(&bytes, (*block)->size);
        buffer_add(&bytes, (*block)->bytes, (*block)->size);
    }
    TRY(file_make_directory(config->state_dir, 0755));
    AUTO(free) char *path = path_of(config);
    if (!file_write_private(path, bytes.data, bytes.size))
        return error_errno("cannot leave their last minutes in %s", path);
    return NULL;
}

struct error *saved_blocks_take(const struct config *config, struct block_ring *blocks)
{
    AUTO(free) char *path = path_of(config);
    if (access(path, F_OK) < 0)
        return NULL;
    AUTO(buffer_release) struct buffer bytes = { 0 };
    struct error *err = file_read(
        AT_FDCWD, path, CONTINUOUS_MAX_REQUESTS * (config->events.bytes + BLOCK_MAX_BYTES), &bytes);
    unlink(path);
    for (struct cursor rest = cursor_over(bytes.data, bytes.size); !err && cursor_left(&rest);) {
        struct cursor block = cursor_slice(&rest, cursor_varint(&rest), 1);
        err = block.size ? block_ring_add(blocks, block.data, block.size)
                         : error_new(ERROR_MALFORMED, "it is cut short");
    }
    return err ? error_prefix(err, "cannot read all of %s", path) : NULL;
}
