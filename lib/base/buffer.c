#include "base/buffer.h"

#include "base/memory.h"

#include <stdarg.h>

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}

char *buffer_grow(struct buffer *buffer, size_t more)
{
    if (more > SIZE_MAX / 4 - buffer->size)
        out_of_memory();
    size_t capacity = buffer->capacity ? buffer->capacity : 64;
    while (capacity <= buffer->size + more)
        capacity *= 2;
    buffer->data = xreallocarray(buffer->data, capacity, 1);
    buffer->capacity = capacity;
    return buffer->data + buffer->size;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t wanted = 63;;) {
        char *end = buffer_reserve(buffer, wanted);
        size_t room = buffer->capacity - buffer->size;
        va_list args;
        va_start(args, format);
        int length = vsnprintf(end, room, format, args);
        va_end(args);
        if (length < 0)
            out_of_memory();
        wanted = length;
        if (wanted < room) {
            buffer->size += wanted;
            return;
        }
    }
}

char *buffer_take_text(struct buffer *buffer)
{
    char *text = buffer_text(buffer);
    *buffer = (struct buffer){ 0 };
    return text;
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    if (size && size < buffer->size)
        memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer->size -= size < buffer->size ? size : buffer->size;
}
