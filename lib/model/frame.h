/* How frames are spelled. A frame is its text: every source and sink agrees on these marks.
 *
 *   name               a native function
 *   name_[k]           in the kernel
 *   name_[i]           inlined into the frame before it
 *   name_[j]           a function of a language runtime
 *   name (file:line)   with its place in the source; a mark, if any, comes last
 *   [module+0xSTART]   no symbol: the function that starts at that address of the file
 */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

#define FRAME_KERNEL_MARK "_[k]"
#define FRAME_INLINED_MARK "_[i]"
#define FRAME_SCRIPT_MARK "_[j]"

/* Follows the process name when a stack did not reach its root. */
#define FRAME_TRUNCATED "[truncated]"

/* Stands for the rest of a stack that a profile had no memory left for. */
#define FRAME_OVERFLOW "[overflow]"

/* The last frames of a stack that was off the CPUs. One of the last three may follow RUNNABLE. */
#define FRAME_SLEEPING "[sleeping]"
#define FRAME_RUNNABLE "[waiting for CPU]"
#define FRAME_PREEMPTED "[preempted]"
#define FRAME_WOKEN "[woken]"
#define FRAME_NEW_THREAD "[new thread]"

/* CPU time of a thread that ran too briefly to be sampled. */
#define FRAME_UNSAMPLED "[on CPU, not sampled]"

/* Follows a Lua function that ran as compiled code. */
#define FRAME_LUA_TRACE "[LuaJIT trace]"

/* Calls that were counted, like which none had its stack taken. */
#define FRAME_STACKLESS "[stack not sampled]"

/* End the stacks of kind=vfs and vfs-latency. */
#define FRAME_READ "[read]"
#define FRAME_WRITE "[write]"
#define FRAME_COPY "[copy]"

/* In the frame of a thread, which is "name (tid 1234)". */
#define FRAME_THREAD_ID " (tid "

/* Starts the frame "[host NAME]", which tells the hosts of a sum apart. */
#define FRAME_HOST_START "[host "

/* Code in no known file or map. */
#define FRAME_UNKNOWN "[unknown]"

static inline bool frame_is_runnable(const char *frame)
{
    return *frame == '[' && (!strcmp(frame, FRAME_RUNNABLE) || !strcmp(frame, FRAME_PREEMPTED) ||
                             !strcmp(frame, FRAME_WOKEN) || !strcmp(frame, FRAME_NEW_THREAD));
}

static inline bool frame_is_waiting(const char *frame)
{
    return frame_is_runnable(frame) || !strcmp(frame, FRAME_SLEEPING);
}

/* Adds a name so that it stays one frame of one line: `;` becomes `:`, a line break a blank. */
static inline void frame_add_name(struct buffer *out, const char *name)
{
    for (; *name; name++)
        buffer_add_char(out, *name == ';' ? ':' : *name == '\n' || *name == '\r' ? ' ' : *name);
}
