/* .NET's runtime, CoreCLR. Its frames are all in the sample's copy of the stack, and its own tables
 * say how to unwind and name them. Nothing is asked of the process. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime dotnet_runtime;
