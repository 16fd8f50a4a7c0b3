/* A capture: the thread's entries into the interpreter, innermost first, each followed by the Lua
 * frames that it runs, innermost first. */
#pragma once

#include "runtimes/luajit/heap.h"

/* Bounds the time for which the thread is held. */
static inline bool lua_capture_read_too_much(struct lua_heap heap)
{
    return heap.memory->reads > 192;
}

/* What the VM does in the native frames above an entry's Lua frames. */
enum lua_chore {
    CHORE_NONE,
    CHORE_COLLECTING,
    CHORE_LEAVING_TRACE,
    CHORE_COMPILING,
};

struct lua_entry {
    uint64_t c_frame;
    uint64_t globals, global_state; /* which outlive a coroutine */
    /* 0, or what unwinding must find in LUA_REGISTER_KEPT_BASE for the frames to be true. */
    uint64_t assumed_base;
    uint32_t frame_bytes;
    uint8_t chore;
    bool unreadable;
    bool cut;            /* its outer frames are missing */
    bool is_innermost;   /* of the innermost coroutine */
    bool pc_in_register; /* LUA_REGISTER_PC has that of its innermost frame */
    bool trace_unread;   /* a trace has called C, and only unwinding can tell from where */
};

struct lua_frame {
    uint64_t pc; /* follows the instruction being run; 0 if it is not known */
    struct lua_function function;
};

enum {
    LUA_FRAME_FIXED_BYTES = offsetof(struct lua_frame, function.chunk),
    TRACE_MAX_INLINED = 24,
};

/* A trace's, outermost first. The first is the one on the Lua stack, or has taken its place by a
 * tail call. */
struct inlined_frames {
    size_t count;
    struct lua_frame frames[TRACE_MAX_INLINED];
};

static inline void lua_frame_write(const struct lua_frame *frame, struct buffer *out)
{
    buffer_add(out, frame, LUA_FRAME_FIXED_BYTES);
    buffer_add_string(out, frame->function.chunk);
}

static inline bool lua_frame_read(struct cursor *in, struct lua_frame *out)
{
    cursor_copy(in, out, LUA_FRAME_FIXED_BYTES);
    out->function.chunk[0] = '\0';
    strncat(out->function.chunk, cursor_string(in), sizeof(out->function.chunk) - 1);
    return !in->overrun;
}

/* Also consumes its frames, and gives a cursor over them. */
static inline bool lua_entry_read(struct cursor *in, struct lua_entry *out, struct cursor *frames)
{
    cursor_copy(in, out, sizeof(*out));
    *frames = cursor_slice(in, out->frame_bytes, 1);
    return !in->overrun;
}
