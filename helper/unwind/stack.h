/* A copy of part of a thread's stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct stack {
    uint64_t start; /* the address of the first byte */
    const uint8_t *bytes;
    size_t size;
    uint64_t missed; /* the last address that was asked for in vain, or 0 */
    /* The outermost frames, if the inside of a huge one was left out. They follow the others. */
    uint64_t far_start;
    size_t far_size;
};

static inline bool stack_read(struct stack *stack, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - stack->start, far_offset = address - stack->far_start;
    if (offset >= stack->size || stack->size - offset < sizeof(*value)) {
        if (far_offset >= stack->far_size || stack->far_size - far_offset < sizeof(*value)) {
            stack->missed = address;
            return false;
        }
        offset = stack->size + far_offset;
    }
    memcpy(value, stack->bytes + offset, sizeof(*value));
    return true;
}
