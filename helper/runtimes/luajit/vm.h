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
    uint8_t *code; /* a copy of it */
    /* Only on x86-64: what follows it if there is an FFI, and its parts that run on a trace's stack
     * frame, below their own. */
    struct address_range ffi_call, trace_entry, trace_exit;
    struct address_range subroutines; /* only on arm64 */

    /* In the global state. They are 0 if it was built without the compiler. */
    uint32_t vmstate, traces, jit_base;
    uint32_t exit_state;    /* the vmstate of a trace exit, which the others are counted from */
    uint32_t trace_running; /* a reference that is null otherwise */
};

static inline bool lua_vm_interprets_at(const struct lua_vm *vm, uint64_t pc)
{
    return address_range_has(vm->interpreter, pc);
}

static inline bool lua_vm_switches_at(const struct lua_vm *vm, uint64_t pc)
{
    return address_range_has(vm->trace_entry, pc) || address_range_has(vm->trace_exit, pc);
}
