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
};

static inline bool stack_read(struct stack *stack, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - stack->start;
    if (offset >= stack->size || stack->size - offset < sizeof(*value)) {
        stack->missed = address;
        return false;
    }
    memcpy(value, stack->bytes + offset, sizeof(*value));
    return true;
}
