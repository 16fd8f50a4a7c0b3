/* A bounded reader for untrusted bytes. Past the end it yields zeros and sets `overrun`, so a
 * parser reads like the format and checks once. Numbers are in the host's byte order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *data;
    size_t size;
    size_t offset;
    bool overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){ .data = data, .size = size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->size - cursor->offset;
}

/* Consumes `size` bytes and returns them, possibly unaligned, or NULL if they are not all there. */
static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor) || !cursor->data) {
        cursor->overrun |= size > 0;
        cursor->offset = cursor->size;
        return NULL;
    }
    cursor->offset += size;
    return cursor->data + cursor->offset - size;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
    cursor->overrun |= offset > cursor->size;
    cursor->offset = offset > cursor->size ? cursor->size : offset;
}

/* Consumes `count` elements and returns a cursor over them, empty if they are not all there. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t count, size_t element_size)
{
    uint64_t size;
    if (__builtin_mul_overflow(count, element_size, &size))
        size = UINT64_MAX;
    const void *bytes = cursor_bytes(cursor, size);
    return cursor_over(bytes, bytes ? size : 0);
}

static inline void cursor_copy(struct cursor *cursor, void *out, size_t size)
{
    const void *bytes = cursor_bytes(cursor, size);
    if (bytes)
        memcpy(out, bytes, size);
    else
        memset(out, 0, size);
}

#define DEFINE_CURSOR_READER(name, type)                                                           \
    static inline type name(struct cursor *cursor)                                                 \
    {                                                                                              \
        type value;                                                                                \
        cursor_copy(cursor, &value, sizeof(value));                                                \
        return value;                                                                              \
    }

DEFINE_CURSOR_READER(cursor_u8, uint8_t)
DEFINE_CURSOR_READER(cursor_u16, uint16_t)
DEFINE_CURSOR_READER(cursor_u32, uint32_t)
DEFINE_CURSOR_READER(cursor_u64, uint64_t)

/* Unsigned LEB128, which is also the varint of protocol buffers and Go. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    /* Most are one byte long. */
    if (cursor->offset < cursor->size && cursor->data && cursor->data[cursor->offset] < 0x80)
        return cursor->data[cursor->offset++];
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 70; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor->overrun = true;
    return 0;
}

/* Consumes a NUL-terminated string and returns it in place, or "" if the NUL is missing. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    size_t length = left ? strnlen((const char *)cursor->data + cursor->offset, left) : 0;
    const char *text = cursor_bytes(cursor, length + 1);
    return text ? text : "";
}
