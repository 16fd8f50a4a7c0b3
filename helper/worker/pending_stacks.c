#include "worker/pending_stacks.h"

void pending_stacks_add(struct pending_stacks *kept, uint32_t number, const struct composed *stack)
{
    pending_stacks_discard(kept, number);
    struct composed *copy = xmalloc(sizeof(*copy));
    *copy = composed_copy(stack);
    map_set_pointer(&kept->by_number, number, copy);
}

void pending_stacks_discard(struct pending_stacks *kept, uint32_t number)
{
    struct composed *stack = map_remove(&kept->by_number, number);
    if (stack)
        free(stack->frames.items);
    free(stack);
}
