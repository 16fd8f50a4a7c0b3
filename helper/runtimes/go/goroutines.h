/* The goroutines that have no thread, from the runtime's list of all of them. */
#pragma once

#include "runtimes/runtime.h"

/* The start of the runtime's `g`, unchanged since Go 1.17. */
enum {
    G_STACK_LOW = 0,
    G_STACK_HIGH = 8,
    G_M = 48,
    G_SAVED_SP = 56,
    G_SAVED_PC = 64,
    G_SAVED_SELF = 72,
};

/* All zeros has not looked for the list yet. */
struct goroutines {
    uint64_t list; /* the address of runtime.allgs */
    uint32_t status_offset;
    unsigned failed_searches;
    struct map wait_of_site;
};

void goroutines_release(struct goroutines *all);

void goroutines_list(struct goroutines *all, const struct runtime_target *target,
                     struct task_reader *reader);
