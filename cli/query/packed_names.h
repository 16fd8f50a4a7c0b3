/* Interned names as bytes, for another process of the same server. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "base/names.h"

/* NULL is none. */
static inline void packed_names_add(struct buffer *out, const struct names *names)
{
    size_t count = names ? names_count(names) : 1;
    buffer_add_varint(out, count);
    for (name_id id = 1; id < count; id++) {
        buffer_add_varint(out, names_length(names, id));
        buffer_add(out, names_text(names, id), names_length(names, id));
    }
}

/* Interns them, and returns what each number became. The caller frees that. */
static inline name_id *packed_names_take(struct cursor *bytes, struct names *into)
{
    size_t count = cursor_varint(bytes);
    name_id *ids = xcalloc(count + 1, sizeof(*ids));
    for (name_id id = 1; id < count; id++) {
        struct cursor text = cursor_slice(bytes, cursor_varint(bytes), 1);
        ids[id] = names_intern(into, (const char *)text.data, text.size);
    }
    return ids;
}
