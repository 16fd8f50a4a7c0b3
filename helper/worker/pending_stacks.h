/* Stacks whose weight comes later, such as that of a thread that is still blocked. */
#pragma once

#include "worker/compose.h"

struct kept_stacks {
    struct map by_number;
};

void kept_add(struct kept_stacks *kept, uint32_t number, const struct composed *stack);

/* NULL if its sample was lost. */
static inline struct composed *kept_find(const struct kept_stacks *kept, uint32_t number)
{
    return map_pointer(&kept->by_number, number);
}

void kept_discard(struct kept_stacks *kept, uint32_t number);
