#include "runtimes/interpreter/interpreter.h"

#include "base/clock.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    THREAD_NOTE_SECONDS = 4
};

void *interpreter_new(size_t size, const struct runtime_target *target)
{
    struct interpreter *interpreter = xcalloc(1, size);
    interpreter->stack.runtime = interpreter;
    interpreter->stack.memory = target->memory;
    interpreter->name_cache = name_cache_new();
    return interpreter;
}

void interpreter_detach(void *state)
{
    struct interpreter *interpreter = state;
    if (!interpreter)
        return;
    name_cache_free(interpreter->name_cache);
    script_stack_release(&interpreter->stack);
    free(interpreter->native.items);
    free(interpreter);
}

struct address_range interpreter_function(const struct runtime_target *target, const char *name)
{
    uint64_t address, size;
    if (!image_find_symbol(target->image, name, &address, &size))
        return (struct address_range){ 0 };
    return (struct address_range){ address + target->bias, address + size + target->bias };
}

struct address_range interpreter_function_at(const struct runtime_target *target, uint64_t address)
{
    uint64_t start, end;
    if (!image_function_bounds(target->image, address - target->bias, &start, &end))
        return (struct address_range){ 0 };
    return (struct address_range){ start + target->bias, end + target->bias };
}

struct address_range interpreter_branch_target(const struct runtime_target *target,
                                               struct address_range function, enum branch_kind kind)
{
    uint64_t start, end;
    if (!function.end ||
        !code_largest_branch_target(target->image, function.start - target->bias,
                                    function.end - function.start, kind, &start, &end))
        return (struct address_range){ 0 };
    return (struct address_range){ start + target->bias, end + target->bias };
}

/* It covers the address too, so that a note which two threads wrote at once does not pass. */
static uint64_t thread_check(const struct sample *sample, uint64_t circumstances, uint64_t address)
{
    uint64_t facts[] = { sample->tid, sample->time_ns / (THREAD_NOTE_SECONDS * NS_PER_SECOND),
                         circumstances, address };
    return XXH3_64bits(facts, sizeof(facts));
}

void interpreter_note_thread(struct interpreter *interpreter, const struct sample *sample,
                             uint64_t circumstances, uint64_t address)
{
    __auto_type note = &interpreter->threads[(uint32_t)sample->tid % INTERPRETER_THREAD_NOTES];
    note->address = address;
    note->check = thread_check(sample, circumstances, address);
}

uint64_t interpreter_recall_thread(struct interpreter *interpreter, const struct sample *sample,
                                   uint64_t circumstances)
{
    __auto_type note = &interpreter->threads[(uint32_t)sample->tid % INTERPRETER_THREAD_NOTES];
    uint64_t address = note->address;
    return note->check == thread_check(sample, circumstances, address) ? address : 0;
}
