/* What the machine code of the interpreter and its traces says. Each architecture has its own. */
#pragma once

#include "runtimes/luajit/vm.h"

/* Machine code, as a string. */
struct code_pattern {
    const char *bytes;
    size_t size;
};

#define CODE_PATTERN(text)                                                                         \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

/* Moves the cursor past the next occurrence, or overruns it. */
static inline bool code_skip_past(struct cursor *in, struct code_pattern pattern)
{
    const uint8_t *found = cursor_left(in) ? memmem(in->data + in->offset, cursor_left(in),
                                                    pattern.bytes, pattern.size)
                                           : NULL;
    cursor_seek(in, found ? found - in->data + pattern.size : SIZE_MAX);
    return found;
}

static inline struct cursor lua_code_of(const struct lua_vm *vm)
{
    return cursor_over(vm->code, vm->interpreter.end - vm->interpreter.start);
}

/* Code that only the interpreter of such a build has. Empty if there is no such build here. */
struct code_pattern lua_code_mark(const struct lua_layout *layout);

/* Fills in the rest of a VM whose layout, series, interpreter and code are set. */
bool lua_code_read(const struct runtime_target *target, struct lua_vm *vm);

/* Whether the interpreter kept the Lua frame's base in LUA_REGISTER_KEPT_BASE, rather than in the
 * thread, over the call that returns to `pc`. Only x86-64 can tell. */
bool lua_code_keeps_base(const struct lua_vm *vm, uint64_t pc);

/* For a whole C frame, with the stack pointer at its start. */
struct unwind_rule lua_code_frame_rule(void);

/* Where the VM's unwind table is wrong. */
enum lua_edge {
    EDGE_NONE,
    EDGE_PARTIAL_FRAME, /* the C frame is being built or taken down */
    EDGE_SUBROUTINE,    /* which has no C frame, and which traces call too */
};

/* Sets the rule for the walk's pc, unless it returns EDGE_NONE. */
enum lua_edge lua_code_edge(const struct lua_vm *vm, const struct walk *walk,
                            struct unwind_rule *rule);

/* One step of the search from an address in a trace to where its code has its number. Returns what
 * may be that number, or 0. */
uint32_t lua_code_next_trace_number(struct remote *memory, uint64_t *address);
