#include "worker/blame/shared_stack.h"

#include "base/map.h"

struct shared_stack *shared_stack_new(const struct composed *stack, uint64_t place)
{
    struct shared_stack *shared = xmalloc(sizeof(*shared));
    *shared = (struct shared_stack){ 1, 0, place, composed_copy(stack) };
    ARRAY_EACH (frame, &stack->frames)
        shared->hash = hash_combine(shared->hash, *frame);
    return shared;
}

struct shared_stack *shared_stack_use(struct shared_stack *stack)
{
    if (stack)
        stack->users++;
    return stack;
}

void shared_stack_free(struct shared_stack *stack)
{
    if (!stack || --stack->users)
        return;
    free(stack->stack.frames.items);
    free(stack);
}
