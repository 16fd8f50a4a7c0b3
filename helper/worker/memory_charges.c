#include "worker/memory_charges.h"

#include "base/text.h"

#include <math.h>

struct survivor memory_charges_number(struct memory_charges *charges, const struct composed *stack)
{
    charges->stack_keys = charges->stack_keys ?: names_new();
    charges->group_keys = charges->group_keys ?: names_new();
    const frame_id *frames = stack->frames.items;
    name_id group = names_intern(charges->group_keys, (const char *)(frames + stack->owners),
                                 (stack->frames.count - stack->owners) * sizeof(*frames));
    const uint32_t key[] = { group, stack->pid, stack->tid, frames[stack->owners - 1] };
    name_id number = names_intern(charges->stack_keys, (const char *)key, sizeof(key));
    if (!pending_stacks_find(&charges->stacks, number))
        pending_stacks_add(&charges->stacks, number, stack);
    return (struct survivor){ .stack = number, .group = group };
}

static uint64_t whole_part(double amount, double *spare)
{
    double whole = floor(amount + *spare + 0.5);
    *spare += amount - whole;
    return (uint64_t)whole;
}

void memory_charges_add(struct memory_charges *charges, const struct composed *stack,
                        struct memory_amount amount)
{
    struct feed_charge charge = { .from_ns = charges->time_ns,
                                  .to_ns = charges->time_ns,
                                  .weight = whole_part(amount.bytes, &charges->spare_bytes),
                                  .count = amount.samples,
                                  .second = whole_part(amount.objects, &charges->spare_objects) };
    if (!charge.weight && !charge.second)
        return;
    charges->bytes += (double)charge.weight;
    tally_advance(charges->tally, charges->time_ns);
    tally_add(charges->tally, stack, &charge);
}

void memory_charges_add_under(struct memory_charges *charges, const struct composed *stack,
                              const char *word, bool keeps_rest, struct memory_amount amount)
{
    struct composed copy = *stack;
    copy.frames = (frame_list){ 0 };
    copy.truncated &= keeps_rest;
    copy.miss = keeps_rest ? copy.miss : SCRIPT_NOT_MISSED;
    frame_id marker = naming_add_word(charges->tally->naming, FUNCTION_KIND_STATE, word);
    for (size_t i = 0; i < stack->owners; i++)
        *ARRAY_PUSH(&copy.frames) = stack->frames.items[i];
    *ARRAY_PUSH(&copy.frames) = marker;
    for (size_t i = stack->owners; keeps_rest && i < stack->frames.count; i++)
        *ARRAY_PUSH(&copy.frames) = stack->frames.items[i];
    memory_charges_add(charges, &copy, amount);
    free(copy.frames.items);
}

bool memory_charges_is_collecting(const struct memory_charges *charges,
                                  const struct composed *stack)
{
    static const char *const parts[] = { "CollectGarbage", "Scaveng",           "Evacuat",
                                         "MarkCompact",    "MarkSweep",         "Marking",
                                         "Sweeper",        "garbage collection" };
    ARRAY_EACH (frame, &stack->frames) {
        const char *name = frame_table_get(&charges->tally->naming->table, *frame)->function.name;
        if (!text_starts_with(name, "v8::") && *name != '[')
            continue;
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            if (strstr(name, parts[i]))
                return true;
    }
    return false;
}
