/* Compiled traces. A trace keeps the functions that are inlined into it off the Lua stack, and
 * describes them only in its snapshots: the places at which it can return to the interpreter. */
#pragma once

#include "runtimes/luajit/record.h"

enum {
    /* The most that a trace and its exit handler put below the interpreter's C frame. */
    TRACE_MAX_FRAME_BYTES = 1024 + 512,
    TRACE_MAX_INLINED = 24,
};

/* Outermost first. The first is the one on the Lua stack, or has taken its place by a tail call. */
struct inlined_frames {
    size_t count;
    struct lua_frame frames[TRACE_MAX_INLINED];
};

/* Finds the frames that the running trace is certainly in: those that the snapshots before and
 * after its instruction have in common. There may be none. The thread is held at `pc`. */
void trace_read_frames(struct lua_heap heap, uint64_t pc, struct stack stack, uint64_t global,
                       uint64_t c_frame, struct inlined_frames *out);

/* Whether the memory starts as the compiler's areas for machine code do. */
bool trace_area_starts(struct remote *memory, const struct mapping *mapping);
