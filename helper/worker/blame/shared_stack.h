/* A composed stack with several users, which no longer changes. */
#pragma once

#include "worker/compose.h"

struct shared_stack {
    unsigned users;
    uint64_t hash;  /* of its frames */
    uint64_t place; /* the same for all threads that wait in one place, however they were sampled */
    struct composed stack;
};

/* Copies the stack, and has one user. */
struct shared_stack *shared_stack_new(const struct composed *stack, uint64_t place);

/* Both accept NULL. */
struct shared_stack *shared_stack_use(struct shared_stack *stack);
void shared_stack_free(struct shared_stack *stack);
DEFINE_AUTO(shared_stack_free, struct shared_stack *)
