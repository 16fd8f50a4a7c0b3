/* Naming the runtime's records of methods, which it calls MethodDescs. */
#pragma once

#include "runtimes/dotnet/layout.h"

enum dotnet_method_kind {
    DOTNET_METHOD_UNREADABLE,
    DOTNET_METHOD_DEFINED, /* in an assembly */
    DOTNET_METHOD_EMITTED, /* by the program as it ran, and it may be freed */
    DOTNET_METHOD_STUB,    /* by the runtime, as for a call of native code */
};

enum dotnet_method_kind dotnet_method_name(const struct dotnet_vm *vm, uint64_t method,
                                           struct buffer *out);

/* Where the module's PE image is, or 0 if it was emitted. */
uint64_t dotnet_module_base(const struct dotnet_vm *vm, uint64_t module);
