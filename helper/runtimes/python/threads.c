#include "runtimes/python/threads.h"

enum {
    MAX_INTERPRETERS = 1024,
    MAX_INDEXED = 1 << 18,
    FEW_STATES = 64, /* are searched without the index */
};

uint64_t python_main_interpreter(const struct python_build *build, struct remote *memory)
{
    const struct python_layout *layout = &build->layout;
    uint64_t last = 0, next = remote_u64(memory, build->runtime + layout->lists.first_interpreter);
    for (int i = 0; next && i < MAX_INTERPRETERS; i++) {
        last = next;
        next = remote_u64(memory, last + layout->lists.next_interpreter);
    }
    return last;
}

static int compare_pthreads(const void *left, const void *right)
{
    const struct python_thread *a = left, *b = right;
    return (a->pthread > b->pthread) - (a->pthread < b->pthread);
}

void python_index_read(struct python_index *index, const struct python_build *build,
                       struct remote *memory)
{
    const struct python_layout *layout = &build->layout;
    uint64_t interpreter = python_main_interpreter(build, memory);
    uint64_t state = interpreter ? remote_u64(memory, interpreter + layout->lists.first_thread) : 0;
    index->by_pthread.count = 0;
    index->newest_serial = state ? remote_u64(memory, state + layout->thread.serial) : 0;
    for (; state && index->by_pthread.count < MAX_INDEXED;
         state = remote_u64(memory, state + layout->thread.next)) {
        index->oldest_pthread = remote_u64(memory, state + layout->thread.pthread);
        *ARRAY_PUSH(&index->by_pthread) = (struct python_thread){ index->oldest_pthread, state };
    }
    if (index->by_pthread.count)
        qsort(index->by_pthread.items, index->by_pthread.count, sizeof(struct python_thread),
              compare_pthreads);
}

/* The state with the least pthread_t from `floor` up, if it is still that thread's; or 0. */
static uint64_t look_up(const struct python_index *index, const struct python_layout *layout,
                        struct remote *memory, uint64_t floor)
{
    size_t low = 0, high = index->by_pthread.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->by_pthread.items[middle].pthread < floor)
            low = middle + 1;
        else
            high = middle;
    }
    const struct python_thread *found = index->by_pthread.items + low;
    return low < index->by_pthread.count &&
                   remote_u64(memory, found->state + layout->thread.pthread) == found->pthread
               ? found->state
               : 0;
}

uint64_t python_innermost_frame(const struct python_layout *layout, struct remote *memory,
                                uint64_t state)
{
    if (layout_has(layout->thread.frame))
        return remote_u64(memory, state + layout->thread.frame);
    uint64_t cframe = remote_u64(memory, state + layout->thread.cframe);
    return cframe ? remote_u64(memory, cframe + layout->cframe.frame) : 0;
}

struct candidates {
    struct python_states best;
    uint64_t floor, best_pthread;
};

/* Those that run nothing make way for others. Returns its pthread_t. */
static uint64_t consider(struct candidates *all, const struct python_layout *layout,
                         struct remote *memory, uint64_t state)
{
    struct python_states *best = &all->best;
    uint64_t pthread = remote_u64(memory, state + layout->thread.pthread);
    if (pthread < all->floor || pthread > all->best_pthread)
        return pthread;
    if (pthread < all->best_pthread)
        best->count = 0;
    else if (best->count && !python_innermost_frame(layout, memory, best->items[best->count - 1]))
        best->count--;
    all->best_pthread = pthread;
    if (best->count < PYTHON_MAX_STATES)
        best->items[best->count++] = state;
    return pthread;
}

/* Finds the states whose pthread_t is the least from `floor` up. `index` may be NULL. */
static struct python_states search(const struct python_build *build,
                                   const struct python_index *index,
                                   struct captured_stack *captured_stack, uint64_t floor,
                                   uint64_t *oldest_pthread)
{
    const struct python_layout *layout = &build->layout;
    struct remote *memory = captured_stack->memory;
    struct candidates all = { .floor = floor, .best_pthread = UINT64_MAX };
    for (uint64_t interpreter =
             remote_u64(memory, build->runtime + layout->lists.first_interpreter);
         interpreter && captured_stack_continues(captured_stack);
         interpreter = remote_u64(memory, interpreter + layout->lists.next_interpreter)) {
        for (uint64_t state = remote_u64(memory, interpreter + layout->lists.first_thread);
             state && captured_stack_continues(captured_stack) &&
             !(index && remote_u64(memory, state + layout->thread.serial) <= index->newest_serial);
             state = remote_u64(memory, state + layout->thread.next))
            *oldest_pthread = consider(&all, layout, memory, state);
    }
    uint64_t indexed = index ? look_up(index, layout, memory, floor) : 0;
    /* A newer thread with the same pthread_t has taken its place. */
    if (indexed && remote_u64(memory, indexed + layout->thread.pthread) != all.best_pthread)
        consider(&all, layout, memory, indexed);
    *oldest_pthread = index ? index->oldest_pthread : *oldest_pthread;
    return all.best;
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
                                      const struct python_index *index, const struct sample *sample,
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
    index = newest && index->by_pthread.count > FEW_STATES ? index : NULL;
    struct python_states states =
        search(build, index, captured_stack, sample->user.value[REGISTER_SP], &oldest_pthread);
    if (!states.count && first)
        states = search(build, index, captured_stack, oldest_pthread, &oldest_pthread);
    /* A state that has yet to run anything may not know its thread. */
    if (newest && states.count == 1 && python_innermost_frame(layout, memory, newest) &&
        captured_stack_continues(captured_stack))
        interpreter_note_thread(notes, sample, generation, states.items[0]);
    return states;
}
