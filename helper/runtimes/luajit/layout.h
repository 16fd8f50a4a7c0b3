/* What differs between builds of LuaJIT, and what does not. Offsets are in bytes, and fields are
 * named as in its source. Those of the global state move from one commit to the next while the
 * version string stays, so they are read from the interpreter's code instead: see vm.h. */
#pragma once

#include "arch/registers.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum lua_type {
    LUA_STRING = 4,
    LUA_UPVALUE,
    LUA_THREAD,
    LUA_PROTOTYPE,
    LUA_FUNCTION,
    LUA_TRACE,
    LUA_TABLE = 11,
    LUA_USERDATA,
};

/* A frame's link to its caller: a bytecode address, or a distance with one of these in its bits. */
enum lua_link {
    LINK_C = 1,
    LINK_CONTINUATION,
    LINK_VARARG,
    LINK_PROTECTED_C = 5,
    LINK_PCALL,
    LINK_PCALL_IN_HOOK,
    LINK_TYPE_BITS = 7,
};

enum {
    LUA_VALUE_BYTES = 8,
    LUA_INSTRUCTION_BYTES = 4,
    LUA_LAST_COMPARISON = 15, /* each is followed by a jump */
    LUA_JUMP_BIAS = 0x8000,
    LUA_NODE_BYTES = 24,
    LUA_STACK_EXTRA_BYTES = 64, /* beyond maxstack */

    /* The frame that each entry into the interpreter puts on the C stack. */
    C_FRAME_BYTES = BY_ARCHITECTURE(80, 208),
    C_FRAME_ALIGNMENT = 16,
    C_FRAME_PREVIOUS = BY_ARCHITECTURE(32, 0),
    C_FRAME_FLAG_BITS = 3,

    /* The interpreter's, which the C functions that it calls preserve. */
    LUA_REGISTER_PC = BY_ARCHITECTURE(X86_RBX, 21),
    LUA_REGISTER_KEPT_BASE = BY_ARCHITECTURE(X86_RBP, 19),
};

/* With GC64, or without. */
struct lua_layout {
    uint8_t reference_bytes;
    uint8_t frame_bytes; /* of a frame's function and link */
    struct {
        uint8_t nres, state, pc;
    } c_frame;
    struct {
        uint8_t glref, base, maxstack, stack, env, cframe;
    } thread;
    struct {
        uint8_t pc, f;
    } function;
    struct {
        uint8_t bytes, sizebc, k, sizekgc, sizept, sizeuv, chunkname, firstline, lineinfo, uvinfo,
            varinfo;
    } prototype;
    struct {
        uint8_t metatable, node, hmask;
    } table;
    uint8_t upvalue_v;
    uint8_t string_text; /* 0 if it depends on the commit */
    struct {
        uint8_t nins, ir, snap, snapmap, szmcode, mcode, spadjust;
    } trace;
};

/* Of a trace's snapshots. */
struct snapshot_layout {
    uint8_t bytes;
    uint8_t nsnap[2]; /* in the trace: without GC64, and with it */
    uint8_t ref;      /* which is also the size of mapofs, before it */
    uint8_t mcofs;    /* 0 if there is none */
    uint8_t nent;
};

/* A release series, and the numbers of its bytecodes. */
struct lua_series {
    const char *version;
    bool clears_jit_base; /* when it leaves a trace; otherwise it clears jit_L */
    uint8_t cat, fnew, gset, tsets, callm, itern, retm, forl, jiterl, jmp, funcf;
};

/* Each ends with a row of zeros. */
extern const struct lua_layout lua_layouts[];
extern const struct snapshot_layout snapshot_layouts[];
extern const struct lua_series lua_series[];
