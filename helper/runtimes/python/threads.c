#include "runtimes/python/threads.h"

uint64_t python_innermost_frame(const struct python_layout *layout, struct remote *memory,
                                uint64_t state)
{
    if (layout_has(layout->thread.frame))
        return remote_u64(memory, state + layout->thread.frame);
    uint64_t cframe = remote_u64(memory, state + layout->thread.cframe);
    return cframe ? remote_u64(memory, cframe + layout->cframe.frame) : 0;
}

/* Finds the states whose pthread_t is the least from `floor` up. Those that run nothing make way
 * for others. */
static struct python_states search(const struct python_build *build,
                                   struct captured_stack *captured_stack, uint64_t floor,
                                   uint64_t *oldest_pthread)
{
    const struct python_layout *layout = &build->layout;
    struct remote *memory = captured_stack->memory;
    struct python_states best = { 0 };
    uint64_t best_pthread = UINT64_MAX;
    for (uint64_t interpreter =
             remote_u64(memory, build->runtime + layout->lists.first_interpreter);
         interpreter && captured_stack_continues(captured_stack);
         interpreter = remote_u64(memory, interpreter + layout->lists.next_interpreter)) {
        for (uint64_t state = remote_u64(memory, interpreter + layout->lists.first_thread);
             state && captured_stack_continues(captured_stack);
             state = remote_u64(memory, state + layout->thread.next)) {
            uint64_t pthread = *oldest_pthread = remote_u64(memory, state + layout->thread.pthread);
            if (pthread < floor || pthread > best_pthread)
                continue;
            if (pthread < best_pthread)
                best.count = 0;
            else if (best.count &&
                     !python_innermost_frame(layout, memory, best.items[best.count - 1]))
                best.count--;
            best_pthread = pthread;
            if (best.count < PYTHON_MAX_STATES)
                best.items[best.count++] = state;
        }
    }
    return best;
}

/* 0 if there are several interpreters. */
static uint64_t newest_state(const struct python_build *build, struct remote *memory)
{
    const struct python_layout *layout = &build->layout;
    uint64_t interpreter = remote_u64(memory, build->runtime + layout->lists.first_interpreter);
    if (!interpreter || remote_u64(memory, interpreter + layout->lists.next_interpreter))
        return 0;
    return remote_u64(memory, interpreter + layout->lists.first_thread);
}

/* Thread ids are no use: they are another namespace's, or stale after a fork, or not kept. But a
 * pthread_t points to the top of its thread's stack, except for the first thread, whose stack lies
 * above them all. */
struct python_states python_states_of(const struct python_build *build, struct interpreter *notes,
                                      const struct sample *sample,
                                      struct captured_stack *captured_stack)
{
    const struct python_layout *layout = &build->layout;
    struct remote *memory = captured_stack->memory;
    /* The first thread keeps its state. Any other may be about to get one, or another. */
    bool first = sample->tid == sample->pid;
    uint64_t newest = newest_state(build, memory), oldest_pthread = 0;
    uint64_t generation = newest && !first ? remote_u64(memory, newest + layout->thread.serial) : 0;
    uint64_t noted = newest ? interpreter_recall_thread(notes, sample, generation) : 0;
    if (noted)
        return (struct python_states){ 1, { noted } };
    struct python_states states =
        search(build, captured_stack, sample->user.value[REGISTER_SP], &oldest_pthread);
    if (!states.count && first)
        states = search(build, captured_stack, oldest_pthread, &oldest_pthread);
    /* A state that has yet to run anything may not know its thread. */
    if (newest && states.count == 1 && python_innermost_frame(layout, memory, newest) &&
        captured_stack_continues(captured_stack))
        interpreter_note_thread(notes, sample, generation, states.items[0]);
    return states;
}
