#include "runtimes/ruby/objects.h"

#include <sys/param.h>

/* Before 3.2 a short string takes the place of its length, which is then among its flags. */
enum {
    SHORT_LENGTH_SHIFT = 14,
    SHORT_LENGTH_MASK = 0x1f,
};

uint64_t ruby_flags_of(struct remote *memory, uint64_t value)
{
    return value % sizeof(value) || value < REMOTE_PAGE_BYTES ? 0 : remote_u64(memory, value);
}

uint64_t ruby_array_item(const struct ruby_layout *layout, struct remote *memory, uint64_t array,
                         uint64_t index)
{
    uint64_t items = remote_u64(memory, array) & RUBY_ARRAY_IS_EMBEDDED
                         ? array + layout->array.embedded
                         : remote_u64(memory, array + layout->array.pointer);
    return remote_u64(memory, items + index * sizeof(items));
}

bool ruby_text_read(const struct ruby_layout *layout, struct remote *memory, uint64_t string,
                    struct ruby_text *out)
{
    uint64_t flags = ruby_flags_of(memory, string);
    if ((flags & RUBY_OBJECT_TYPE) != RUBY_TYPE_STRING)
        return false;
    uint64_t text = string + layout->string.embedded;
    uint64_t length = remote_u64(memory, string + layout->string.length);
    if (flags & RUBY_STRING_IS_OUTSIDE)
        text = remote_u64(memory, string + layout->string.pointer);
    else if (layout->string.embedded == layout->string.length)
        length = flags >> SHORT_LENGTH_SHIFT & SHORT_LENGTH_MASK;
    length = MIN(length, sizeof(out->bytes) - 1);
    out->bytes[length] = '\0';
    return remote_read(memory, text, out->bytes, length);
}
