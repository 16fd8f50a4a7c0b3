/* For kind=alloc and kind=heap: numbers stacks, and puts bytes on them. */
#pragma once

#include "memory/heap_account.h"
#include "worker/pending_stacks.h"
#include "worker/tally.h"

/* Set `tally`, and leave the rest zero. */
struct memory_charges {
    struct tally *tally;
    uint64_t time_ns; /* of the charges to come */
    struct names *stack_keys, *group_keys;
    struct pending_stacks stacks;
    double spare_bytes, spare_objects; /* what rounding has left */
    double bytes;                      /* charged in all */
};

/* A survivor with only its `stack` and `group` set. */
struct survivor memory_charges_number(struct memory_charges *charges, const struct composed *stack);

struct memory_amount {
    double bytes, objects;
    uint32_t samples;
};

void memory_charges_add(struct memory_charges *charges, const struct composed *stack,
                        struct memory_amount amount);

/* Charges the frames of a stack's process and thread, then `word`, then the rest of the stack if
 * `keeps_rest`. */
void memory_charges_add_under(struct memory_charges *charges, const struct composed *stack,
                              const char *word, bool keeps_rest, struct memory_amount amount);

/* Whether V8's collector is in the stack. */
bool memory_charges_is_collecting(const struct memory_charges *charges,
                                  const struct composed *stack);
