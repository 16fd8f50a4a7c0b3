/* One process's LuaJIT: where its interpreter is, and what that code tells of the build. It does
 * not change once it is open, so any thread may use it. */
#pragma once

#include "runtimes/luajit/layout.h"
#include "runtimes/runtime.h"
#include "symbols/eh_frame.h"

struct lua_vm {
    const struct lua_layout *layout;
    const struct lua_series *series;
    uint8_t string_text;

    struct address_range interpreter;
    uint8_t *code;                 /* a copy of it */
    struct address_range ffi_call; /* which follows it; empty without the FFI */
    /* Its parts that run on a trace's stack frame, below their own. */
    struct address_range trace_entry, trace_exit;

    /* In the global state. They are 0 if it was built without the compiler. */
    uint32_t vmstate, traces, jit_base;
    uint32_t exit_state;    /* the vmstate of a trace exit, which the others are counted from */
    uint32_t trace_running; /* a reference that is null otherwise */
};

struct error *lua_vm_open(const struct runtime_target *target, struct buffer *version,
                          struct lua_vm *vm);
void lua_vm_release(struct lua_vm *vm);

static inline bool lua_vm_interprets_at(const struct lua_vm *vm, uint64_t pc)
{
    return address_range_has(vm->interpreter, pc);
}

static inline bool lua_vm_switches_at(const struct lua_vm *vm, uint64_t pc)
{
    return address_range_has(vm->trace_entry, pc) || address_range_has(vm->trace_exit, pc);
}

/* Whether the interpreter kept the Lua frame's base in rbp, rather than in the thread, over the
 * call that returns to `pc`. */
bool lua_vm_keeps_base_in_rbp(const struct lua_vm *vm, uint64_t pc);

/* The size of the C frame at that instruction, with the return address. It is C_FRAME_BYTES except
 * while the frame is being built or taken down, which the unwind table does not tell. */
unsigned lua_vm_frame_bytes_at(const struct lua_vm *vm, uint64_t pc);

/* Likewise for the routine that makes FFI calls; 0 where the unwind table is right. */
unsigned lua_vm_ffi_frame_bytes_at(const struct lua_vm *vm, uint64_t pc);
