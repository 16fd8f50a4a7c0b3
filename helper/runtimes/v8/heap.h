/* V8's objects. An object is known by its tagged pointer, which is its address plus one. */
#pragma once

#include "runtimes/v8/layout.h"

struct v8_heap {
    struct remote *memory;
    struct v8_layout layout;
};

static inline bool v8_is_pointer(uint64_t word)
{
    return (word & 7) == 1 && word >= REMOTE_PAGE_BYTES && word >> BY_ARCHITECTURE(47, 48) == 0;
}

/* The value of a "small integer". */
static inline int32_t v8_integer(uint64_t word)
{
    return (int32_t)(word >> 32);
}

static inline uint64_t v8_field(struct remote *memory, uint64_t object, uint64_t offset)
{
    return remote_u64(memory, object - 1 + offset);
}

bool v8_is(const struct v8_heap *heap, uint64_t object, enum v8_type type);
bool v8_is_string(const struct v8_heap *heap, uint64_t object);

/* Whether a field still holds the object that was read from it, which is not being moved. It looks
 * afresh, so it vouches for what was read of that object in between. */
bool v8_is_settled(const struct v8_heap *heap, uint64_t object, unsigned offset, uint64_t value);

uint32_t v8_array_length(const struct v8_heap *heap, uint64_t array);

/* An element of a fixed array, or 0 if there is none. A weak reference comes as a plain one. */
uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint32_t index);

/* Copies the contents of a byte array, or of bytecode, into `storage`. Empty if it is neither. */
struct cursor v8_bytes(const struct v8_heap *heap, uint64_t array, struct buffer *storage);

/* Appends up to `limit` characters of a string as UTF-8. False if it is no readable string. */
bool v8_string_text(const struct v8_heap *heap, uint64_t string, size_t limit, struct buffer *out);

struct v8_line_ends {
    ARRAY(uint32_t) positions;
};

/* Appends the position of each newline. False if it is no readable string, or a vast one. */
bool v8_string_lines(const struct v8_heap *heap, uint64_t string, struct v8_line_ends *ends);
