/* Reads the Lua stacks of a held thread. */
#pragma once

#include "runtimes/luajit/record.h"

/* Appends what record.h describes, or nothing if the thread is not in the interpreter. */
void lua_capture(struct lua_heap heap, const struct sample *sample, struct buffer *out);
