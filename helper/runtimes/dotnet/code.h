/* Finds the method at an address, in code that the JIT compiled or that an assembly came with
 * (ReadyToRun). */
#pragma once

#include "runtimes/dotnet/layout.h"

/* A method's main body, or one of its exception handlers. */
struct dotnet_code {
    uint64_t method; /* its MethodDesc */
    uint64_t start, end;
    uint64_t unwind_info;
    bool is_handler;
    bool may_be_freed;
};

/* False for a stub, and for what is not the runtime's code at all. */
bool dotnet_code_at(const struct dotnet_vm *vm, uint64_t address, struct dotnet_code *out);

/* For dotnet_vm_open(). */
struct error *dotnet_code_check(const struct dotnet_vm *vm);
