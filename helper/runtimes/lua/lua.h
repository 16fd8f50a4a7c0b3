/* Lua as PUC-Rio publishes it, in its own command or embedded in another program. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime lua_runtime;
