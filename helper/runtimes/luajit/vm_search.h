/* Finds the interpreter in LuaJIT's file, and the kind of build that it is. */
#pragma once

#include "runtimes/luajit/vm.h"

struct error *lua_vm_open(const struct runtime_target *target, struct buffer *version,
                          struct lua_vm *vm);
void lua_vm_release(struct lua_vm *vm);
