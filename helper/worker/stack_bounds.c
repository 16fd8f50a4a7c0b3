#include "worker/stack_bounds.h"

#include <stdatomic.h>
#include <sys/param.h>

enum {
    LEAST_DEEP_BYTES = 256 << 10,
    TOP_MARGIN = 64,
    HUGE_FRAME_BYTES = 64 << 10,
    HOLE_MARGIN = 2048, /* for the registers that a frame saves at either end */
    SIGHTINGS_TO_TRUST = 4,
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

/* The outermost huge frame that only native ones lead to, for a runtime may search its part of the
 * stack. Its caller follows it. */
static const struct walked_frame *find_huge_frame(const struct walk *walk)
{
    for (size_t i = walk->frames.count; i > 1; i--) {
        const struct walked_frame *frame = &walk->frames.items[i - 2], *caller = frame + 1;
        if (frame->role != FRAME_NATIVE || caller->role != FRAME_NATIVE || !frame->sp ||
            caller->sp < frame->sp)
            return NULL;
        if (caller->sp - frame->sp >= HUGE_FRAME_BYTES)
            return frame;
    }
    return NULL;
}

static struct stack_hole *hole_of(struct hold_slots *hold_slots, const struct walk *walk)
{
    return &hold_slots->stack_holes[(uint32_t)walk->sample->tid % HOLD_SLOTS_STACK_TOPS];
}

static void learn_hole(struct stack_hole *hole, const struct walk *walk, uint64_t top)
{
    const struct walked_frame *huge = find_huge_frame(walk);
    bool is_known = hole->tid == walk->sample->tid;
    if (is_known ? hole->sightings < 0 : !huge)
        return;
    uint64_t start = huge ? huge->sp + HOLE_MARGIN : 0, end = huge ? huge[1].sp - HOLE_MARGIN : 0;
    bool is_same = huge && is_known && hole->start == start && hole->end == end;
    hole->tid = walk->sample->tid;
    hole->sightings = is_same ? MIN(hole->sightings + 1, SIGHTINGS_TO_TRUST) : 1;
    hole->top = hole->sightings == SIGHTINGS_TO_TRUST ? top : 0;
    hole->start = start;
    hole->end = end;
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
        if (walk->whole && walk->sample->stack_bytes > SAMPLE_STACK_BYTES)
            learn_hole(hole_of(hold_slots, walk), walk, *top);
        return false;
    }
    if (walk->sample->far_bytes) {
        hole_of(hold_slots, walk)->top = 0;
        hole_of(hold_slots, walk)->sightings = -1;
    }
    walk->process->has_deep_stacks = true;
    if (walk->stack.missed >= *top)
        *top = 0;
    uint32_t before = hold_slots->deep_bytes;
    if (wanted > before)
        hold_slots->deep_bytes = MIN(MAX(8 * wanted, LEAST_DEEP_BYTES), SAMPLE_MAX_DEEP_BYTES);
    return !before;
}
