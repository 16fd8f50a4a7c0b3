/* Where a held thread is in its innermost Lua frame, by the registers of the interpreter. Each
 * architecture has its own. */
#pragma once

#include "runtimes/luajit/record.h"
#include "runtimes/luajit/thread.h"

/* The innermost whole frame of a thread that was interrupted in the interpreter. */
struct lua_position lua_interpreted_position(struct lua_heap heap, const struct lua_thread *thread,
                                             const struct registers *registers);

/* Likewise in C that the interpreter has called. Notes in `entry` what the walk must confirm. */
struct lua_position lua_calling_position(struct lua_heap heap, const struct lua_thread *thread,
                                         const struct sample *sample, struct stack stack,
                                         struct lua_entry *entry);
