#include "runtimes/v8/heap.h"

#include "base/text.h"

#include <sys/param.h>

enum {
    MAX_ARRAY_BYTES = 4 << 20,
    MAX_SOURCE_CHARACTERS = 64 << 20,
    MAX_STRING_PARTS = 256,
    CHUNK_CHARACTERS = 16 << 10,
    NO_TYPE = UINT16_MAX,
};

static uint16_t type_of(const struct v8_heap *heap, uint64_t object)
{
    uint64_t map = v8_is_pointer(object) ? v8_field(heap->memory, object, 0) : 0;
    /* Freed memory may hold anything, but a map's map is its own map. */
    uint64_t meta = v8_is_pointer(map) ? v8_field(heap->memory, map, 0) : 0;
    if (!v8_is_pointer(meta) || v8_field(heap->memory, meta, 0) != meta)
        return NO_TYPE;
    return remote_u16(heap->memory, map - 1 + V8_MAP_TYPE);
}

bool v8_is(const struct v8_heap *heap, uint64_t object, enum v8_type type)
{
    return type_of(heap, object) == heap->layout.types[type];
}

bool v8_is_string(const struct v8_heap *heap, uint64_t object)
{
    return type_of(heap, object) < V8_STRING_TYPES;
}

bool v8_is_settled(const struct v8_heap *heap, uint64_t object, unsigned offset, uint64_t value)
{
    remote_forget(heap->memory, heap->memory->fd);
    return v8_field(heap->memory, object, offset) == value &&
           (!v8_is_pointer(value) || type_of(heap, value) != NO_TYPE);
}

uint32_t v8_array_length(const struct v8_heap *heap, uint64_t array)
{
    return v8_integer(v8_field(heap->memory, array, V8_ARRAY_LENGTH));
}

uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint32_t index)
{
    static const enum v8_type arrays[] = { V8_FIXED_ARRAY, V8_PROTECTED_ARRAY, V8_TRUSTED_ARRAY,
                                           V8_TRUSTED_WEAK_ARRAY, V8_WEAK_ARRAY };
    bool is_array = false;
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        is_array |= v8_is(heap, array, arrays[i]);
    if (!is_array || index >= v8_array_length(heap, array))
        return 0;
    return v8_field(heap->memory, array, V8_ARRAY_DATA + index * sizeof(uint64_t)) & ~2ULL;
}

struct cursor v8_bytes(const struct v8_heap *heap, uint64_t array, struct buffer *storage)
{
    unsigned data = v8_is(heap, array, V8_BYTE_ARRAY) || v8_is(heap, array, V8_TRUSTED_BYTES)
                        ? V8_ARRAY_DATA
                    : v8_is(heap, array, V8_BYTECODE) ? heap->layout.bytecode.data
                                                      : 0;
    uint32_t size = data ? v8_array_length(heap, array) : 0;
    if (!size || size > MAX_ARRAY_BYTES ||
        !remote_read(heap->memory, array - 1 + data, buffer_reserve(storage, size), size))
        return cursor_over(NULL, 0);
    return cursor_over(storage->data, size);
}

/* A string is a tree whose leaves hold the characters. */
struct string_reader {
    const struct v8_heap *heap;
    unsigned parts;
    uint32_t position;
    void (*accept)(struct string_reader *reader, uint16_t character);
    void *out;
};

/* The characters from `from` up to `to` of a string. */
struct string_part {
    uint64_t string;
    uint32_t from, to;
};

static uint32_t string_length(const struct v8_heap *heap, uint64_t string)
{
    return remote_u32(heap->memory, string - 1 + V8_STRING_LENGTH);
}

static bool read_characters(struct string_reader *reader, uint64_t address, size_t width,
                            struct string_part part)
{
    static uint8_t bytes[2 * CHUNK_CHARACTERS];
    for (uint32_t at = part.from, count; at < part.to; at += count) {
        count = MIN(part.to - at, CHUNK_CHARACTERS);
        if (reader->position > MAX_SOURCE_CHARACTERS ||
            !remote_read(reader->heap->memory, address + at * width, bytes, count * width))
            return false;
        for (size_t i = 0; i < count; i++, reader->position++)
            reader->accept(reader, width == 1 ? bytes[i] : bytes[2 * i] | bytes[2 * i + 1] << 8);
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_STRING_PARTS */
static bool read_part(struct string_reader *reader, struct string_part part)
{
    const struct v8_heap *heap = reader->heap;
    uint16_t type = type_of(heap, part.string);
    if (type >= V8_STRING_TYPES || ++reader->parts > MAX_STRING_PARTS)
        return false;
    part.to = MIN(part.to, string_length(heap, part.string));
    if (part.from >= part.to)
        return true;
    size_t width = type & V8_STRING_ONE_BYTE ? 1 : 2;
    if ((type & V8_STRING_FORM) == V8_STRING_SEQUENTIAL)
        return read_characters(reader, part.string - 1 + V8_STRING_DATA, width, part);

    struct string_part first = { v8_field(heap->memory, part.string, V8_STRING_DATA), part.from,
                                 part.to };
    uint64_t second = v8_field(heap->memory, part.string, V8_STRING_SECOND);
    switch (type & V8_STRING_FORM) {
    case V8_STRING_EXTERNAL:
        return !(type & V8_STRING_UNCACHED) && read_characters(reader, second, width, part);
    case V8_STRING_SLICE:
        first.from += v8_integer(second);
        first.to += v8_integer(second);
        return read_part(reader, first);
    case V8_STRING_THIN:
        return read_part(reader, first);
    case V8_STRING_PAIR: {
        uint32_t split = string_length(heap, first.string);
        struct string_part rest = { second, MAX(part.from, split) - split,
                                    MAX(part.to, split) - split };
        return read_part(reader, first) && read_part(reader, rest);
    }
    default:
        return false;
    }
}

struct text_output {
    struct buffer *text;
    uint32_t high_surrogate;
};

static void take_text(struct string_reader *reader, uint16_t character)
{
    struct text_output *out = reader->out;
    uint32_t high = out->high_surrogate;
    out->high_surrogate = (character & 0xfc00) == 0xd800 ? character : 0;
    if ((character & 0xfc00) == 0xdc00)
        text_add_utf8(out->text,
                      high ? 0x10000 + ((high & 0x3ff) << 10 | (character & 0x3ff)) : 0xfffd);
    else if (!out->high_surrogate)
        text_add_utf8(out->text, character ? character : ' ');
}

bool v8_string_text(const struct v8_heap *heap, uint64_t string, size_t limit, struct buffer *out)
{
    struct text_output text = { out, 0 };
    struct string_reader reader = { .heap = heap, .accept = take_text, .out = &text };
    return read_part(&reader, (struct string_part){ string, 0, limit });
}

static void take_line_end(struct string_reader *reader, uint16_t character)
{
    struct v8_line_ends *ends = reader->out;
    if (character == '\n')
        *ARRAY_PUSH(&ends->positions) = reader->position;
}

bool v8_string_lines(const struct v8_heap *heap, uint64_t string, struct v8_line_ends *ends)
{
    struct string_reader reader = { .heap = heap, .accept = take_line_end, .out = ends };
    uint32_t length = string_length(heap, string);
    return length <= MAX_SOURCE_CHARACTERS &&
           read_part(&reader, (struct string_part){ string, 0, length });
}
