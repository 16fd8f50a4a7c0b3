/* Stacks whose weight comes later, such as that of a thread that is still blocked. */
#pragma once

#include "worker/compose.h"

struct pending_stacks {
    struct map by_number;
};

void pending_stacks_add(struct pending_stacks *kept, uint32_t number, const struct composed *stack);

/* NULL if its sample was lost. */
static inline struct composed *pending_stacks_find(const struct pending_stacks *kept,
                                                   uint32_t number)
{
    return map_pointer(&kept->by_number, number);
}

void pending_stacks_discard(struct pending_stacks *kept, uint32_t number);
