#include "worker/stack_bounds.h"

#include <stdatomic.h>
#include <sys/param.h>

enum {
    LEAST_DEEP_BYTES = 256 << 10,
    TOP_MARGIN = 64,
};

/* How far above the sampled stack pointer the walk wanted to read; 0 if no longer read helps it. */
static uint64_t wanted_bytes(const struct walk *walk)
{
    uint64_t sp = walk->sample->user.value[REGISTER_SP], wanted = walk->stack.missed - sp;
    bool ran_out = !walk->whole && walk->stack.missed && walk->stack.start == sp;
    return ran_out && wanted < SAMPLE_MAX_DEEP_BYTES && !(walk->sample->flags & SAMPLE_32_BIT)
               ? wanted + sizeof(uint64_t)
               : 0;
}

bool stack_bounds_learn(struct hold_slots *hold_slots, const struct walk *walk)
{
    _Atomic uint64_t *top =
        &hold_slots->stack_tops[(uint32_t)walk->sample->tid % HOLD_SLOTS_STACK_TOPS];
    uint64_t wanted = wanted_bytes(walk);
    if (!wanted) {
        /* The thread's next stack will be another, and no guard page would end a read of it. */
        if (walk->stacks_in_heap && !walk->process->has_deep_stacks)
            atomic_store_explicit(top, HOLD_SLOTS_SHALLOW, memory_order_relaxed);
        else if (walk->whole)
            atomic_store_explicit(top, walk->registers.value[REGISTER_SP] + TOP_MARGIN,
                                  memory_order_relaxed);
        return false;
    }
    walk->process->has_deep_stacks = true;
    if (walk->stack.missed >= *top)
        *top = 0;
    uint32_t before = hold_slots->deep_bytes;
    if (wanted > before)
        hold_slots->deep_bytes = MIN(MAX(8 * wanted, LEAST_DEEP_BYTES), SAMPLE_MAX_DEEP_BYTES);
    return !before;
}
