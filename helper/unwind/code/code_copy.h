/* Generated code, copied from a process. */
#pragma once

#include "base/cursor.h"

struct code_copy {
    uint64_t start;
    const uint8_t *bytes;
    size_t size;
};

/* The bytes from that address on; none if it lies outside. */
static inline struct cursor code_copy_at(const struct code_copy *copy, uint64_t address)
{
    uint64_t offset = address - copy->start;
    return offset < copy->size ? cursor_over(copy->bytes + offset, copy->size - offset)
                               : cursor_over(NULL, 0);
}
