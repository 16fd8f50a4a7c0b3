/* The line that a step of the garbage collector is charged to. A trace checks for the collector
 * once, at its start or that of its loop, on behalf of all the allocations that follow. */
#pragma once

#include "runtimes/luajit/record.h"

enum allocation_kind {
    ALLOCATION_NONE,
    ALLOCATION_TABLE,
    ALLOCATION_STRING, /* by the operator, or else a call */
    ALLOCATION_CALL,
    ALLOCATION_ANY,
};

struct allocation {
    enum allocation_kind kind;
    uint32_t reference; /* of its instruction in the trace */
};

/* Each allocation counts as one step, so this takes one by `lot` from those between the references
 * `first` and `end`, or up to the trace's loop. `ir` is where reference 0 would be. */
struct allocation allocation_choose(struct remote *memory, uint64_t ir, uint32_t first,
                                    uint32_t end, uint64_t lot);

/* How many of its kind come before it, from the reference `first` on. */
unsigned allocation_rank(struct remote *memory, uint64_t ir, uint32_t first,
                         struct allocation allocation);

/* Moves the frames on to the bytecode that makes such an allocation, after `passed` others. Failing
 * that they move to the first call, in whose callee it may be. */
void allocation_seek(struct lua_heap heap, enum allocation_kind wanted, unsigned passed,
                     struct inlined_frames *frames);
