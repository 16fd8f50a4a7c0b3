/* A coroutine's stack. Below each frame's base lie its function, and a link to its caller. */
#pragma once

#include "runtimes/luajit/heap.h"

struct lua_thread {
    uint64_t address, globals, global_state;
    uint64_t bottom, top; /* the range of a frame's base */

    /* How far down a capture is. `base` starts as the one that the thread has stored. */
    uint64_t base;
    uint64_t next_c_frame;
    bool started, lost;
};

struct lua_position {
    uint64_t base; /* 0 if there is no such frame */
    uint64_t pc;   /* or 0 */
    bool in_c;     /* C code lies between this frame and the one it was reached from */
};

static inline bool lua_thread_holds(const struct lua_thread *thread, uint64_t base)
{
    return base > thread->bottom && base <= thread->top && base % LUA_VALUE_BYTES == 0;
}

/* For a link that is no pc. */
static inline uint64_t lua_link_distance(uint64_t link)
{
    return link & ~(uint64_t)LINK_TYPE_BITS;
}

uint64_t lua_link_at(struct lua_heap heap, uint64_t base);
uint64_t lua_closure_at(struct lua_heap heap, uint64_t base);

/* The VM pushes a frame without a function for its own use, while it raises an error for one. */
bool lua_placeholder_at(struct lua_heap heap, const struct lua_thread *thread, uint64_t base);

/* The caller of the frame at `base`. */
struct lua_position lua_follow_link(struct lua_heap heap, uint64_t base, uint64_t link);

/* In a call or a return the pc is the caller's while the base is the callee's, whose frame is then
 * not whole. This gives the frame that runs the pc, if either does. */
struct lua_position lua_position_by_pc(struct lua_heap heap, const struct lua_thread *thread,
                                       struct lua_position at);

/* Some builtins have other uses for the pc's register, and coroutine.resume moves the base up by a
 * slot. */
struct lua_position lua_position_of_builtin(struct lua_heap heap, const struct lua_thread *thread,
                                            uint64_t base);
