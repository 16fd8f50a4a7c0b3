/* The frame that each entry into the interpreter puts on the C stack. */
#pragma once

#include "runtimes/luajit/vm.h"

struct c_frame {
    uint64_t address;
    uint64_t thread;
    uint64_t previous; /* of the same Lua thread, or 0 */
    uint64_t return_address;
    uint64_t saved_pc; /* of the bytecode that last called C */
    bool runs_lua;     /* rather than only protecting a call to C */
};

/* False if what lies at `address` cannot be one. True proves little. */
bool c_frame_read(const struct lua_vm *vm, const struct stack *stack, uint64_t address,
                  struct c_frame *out);

/* Moves to the caller, by a rule that holds where the stack pointer is `address`. */
enum step c_frame_leave(struct walk *walk, uint64_t address, struct unwind_rule rule);
