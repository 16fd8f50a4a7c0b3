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

#define FRAME_KERNEL_MARK "_[k]"
#define FRAME_INLINED_MARK "_[i]"
#define FRAME_SCRIPT_MARK "_[j]"

/* Follows the process name when a stack did not reach its root. */
#define FRAME_TRUNCATED "[truncated]"

/* Stands for the rest of a stack that a profile had no memory left for. */
#define FRAME_OVERFLOW "[overflow]"

/* In the frame of a thread, which is "name (tid 1234)". */
#define FRAME_THREAD_ID " (tid "

/* Code in no known file or map. */
#define FRAME_UNKNOWN "[unknown]"

/* Adds a name so that it stays one frame of one line: `;` becomes `:`, a line break a blank. */
static inline void frame_add_name(struct buffer *out, const char *name)
{
    for (; *name; name++)
        buffer_add_char(out, *name == ';' ? ':' : *name == '\n' || *name == '\r' ? ' ' : *name);
}
