/* Compiled traces. A trace keeps the functions that are inlined into it off the Lua stack, and
 * describes them only in its snapshots: the places at which it can return to the interpreter. */
#pragma once

#include "runtimes/luajit/record.h"

enum {
    /* The most that a trace and its exit handler put below the interpreter's C frame. */
    TRACE_MAX_FRAME_BYTES = 1024 + 512
};

/* Finds the frames that the running trace is certainly in: those that the snapshots before and
 * after its instruction have in common. There may be none. The thread is held at `pc`. False if it
 * cannot be told where the trace is. */
bool trace_read_held(struct lua_heap heap, uint64_t pc, struct stack stack, uint64_t global,
                     uint64_t c_frame, struct inlined_frames *out);

/* Likewise afterwards, for a trace that has made a call at `pc`. Where that was to the garbage
 * collector, these are the frames of an allocation, which `lot` chooses. The trace may have been
 * replaced since, so check the first frame. */
void trace_read_caller(struct lua_heap heap, uint64_t pc, const struct lua_entry *entry,
                       uint64_t lot, struct inlined_frames *out);

/* For a trace that has left its loop so that the collector may take a step. `frame` is where the
 * interpreter will go on; it is moved to one of the loop's allocations, which `lot` chooses. False
 * if the loop's trace is not found, or that allocation is in an inlined function. */
bool trace_choose_allocation(struct lua_heap heap, uint64_t global, uint64_t lot,
                             struct lua_frame *frame);

/* Whether the memory starts as the compiler's areas for machine code do. */
bool trace_area_starts(struct remote *memory, const struct mapping *mapping);
