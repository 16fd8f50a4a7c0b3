/* Growable bytes, for building text and messages. All zeros is an empty buffer. */
#pragma once

#include "base/cleanup.h"

#include <stdint.h>
#include <string.h>

struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_release(struct buffer *buffer);
DEFINE_AUTO_VALUE(buffer_release, struct buffer)

__attribute__((returns_nonnull)) char *buffer_grow(struct buffer *buffer, size_t more);

/* Returns room for `more` bytes and a NUL after the contents; the caller adds to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
    if (!buffer->data || more >= buffer->capacity - buffer->size)
        return buffer_grow(buffer, more);
    return buffer->data + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
    *buffer_reserve(buffer, 1) = c;
    buffer->size++;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_u32(struct buffer *buffer, uint32_t value)
{
    buffer_add(buffer, &value, sizeof(value));
}

static inline void buffer_add_u64(struct buffer *buffer, uint64_t value)
{
    buffer_add(buffer, &value, sizeof(value));
}

/* As cursor_varint() reads it. */
static inline void buffer_add_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_add_char(out, value | 0x80);
    buffer_add_char(out, value);
}

/* Adds text with its NUL, as cursor_string() reads it. NULL is written as "". */
static inline void buffer_add_string(struct buffer *buffer, const char *text)
{
    buffer_add_text(buffer, text ? text : "");
    buffer_add_char(buffer, '\0');
}

__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);

/* The contents as a C string, valid until the buffer next changes. */
static inline char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}

/* The contents as a C string that the caller frees. The buffer is left empty. */
char *buffer_take_text(struct buffer *buffer);

/* Drops the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);
