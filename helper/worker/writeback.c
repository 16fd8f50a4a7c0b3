#include "worker/writeback.h"

#include "base/text.h"

/* Parts of the names of the kernel's functions that write pages and buffers back. */
static const char *const parts[] = { "writepage", "write_cache_pages", "_dirty_buffer",
                                     "sync_mapping_buffers" };

bool writeback_is_in(struct naming *naming, const struct sample *sample)
{
    for (size_t i = 0; i < sample->kernel_depth; i++) {
        frame_id frame = naming_kernel_frame(naming, sample->kernel[i] - (i > 0)).frame;
        const char *name = frame_table_get(&naming->table, frame)->function.name;
        /* Swapped pages were never counted. */
        if (strstr(name, "swap_write"))
            return false;
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            if (strstr(name, parts[part]))
                return true;
    }
    return false;
}
