/* Tells from a sample which lock its thread waits for, if any, and which ones it holds. */
#pragma once

#include "worker/blame/lock_functions.h"
#include "worker/blame/lock_join.h"

/* Set the first two, and leave the rest zero. */
struct lock_waits {
    struct naming *naming;
    struct lock_join *join;
    struct lock_functions functions;
    struct map names;   /* the frame of each lock */
    struct map earlier; /* what a wait was for, when it could last be read */
    uint64_t missed;
    bool met_unowned; /* a lock that does not name its holder */
};

/* Adds a kept sample to the join. It takes the kernel's frames off the stack. */
void lock_waits_add(struct lock_waits *waits, const struct walk *walk, struct composed *stack);

/* The same for all threads that wait there. */
uint64_t place_of_stack(const struct naming *naming, const struct composed *stack);

void drop_kernel_frames(const struct naming *naming, struct composed *stack);
