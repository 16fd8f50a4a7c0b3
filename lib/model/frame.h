/* Modules, functions and frames. spelling.h turns them into text and back. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* Blocks and pprof files hold these numbers. */
enum function_kind {
    FUNCTION_KIND_NATIVE,
    FUNCTION_KIND_KERNEL,
    FUNCTION_KIND_SCRIPT, /* of a language runtime, or about its frames */
    FUNCTION_KIND_JIT,    /* named by a perf map, and so both native and a language's */
    FUNCTION_KIND_WAKER,  /* on the other side of a wait, in text, which says no more of it */
    FUNCTION_KIND_STATE,  /* no function, but a word such as [sleeping] */
    FUNCTION_KIND_THREAD,
    FUNCTION_KIND_GROUP, /* a label's value; the first frame after any of these is the process */
    FUNCTION_KIND_COUNT
};

/* Here and below, strings are borrowed, and NULL when unknown. So are numbers of 0. */
struct module_file {
    const char *path;
    const char *build_id; /* lower-case hex */
};

struct function {
    const char *name;
    const char *file; /* to show beside the name */
    const char *path; /* to open the source by, if more is known than `file` */
    struct module_file module;
    uint32_t first_line;
    enum function_kind kind;
};

/* Blocks and pprof files hold these too. */
enum frame_flag {
    FRAME_IS_INLINED = 1 << 0,  /* into the frame before it */
    FRAME_IS_COVERED = 1 << 1,  /* language frames stand for it, so it is shown only without them */
    FRAME_IS_UNNAMED = 1 << 2,  /* it has no symbol */
    FRAME_SHOWS_LINE = 1 << 3,  /* it is spelled with the line that ran */
    FRAME_IS_UNMARKED = 1 << 4, /* a language's that is spelled without _[j] */
    FRAME_IS_OTHER_SIDE = 1 << 5, /* of the thread that held the lock, or that ended the sleep */
    FRAME_ALL_FLAGS = (1 << 6) - 1,
};

struct frame {
    struct function function;
    uint64_t address; /* as linked, of an unnamed function that can be named later */
    uint32_t line;    /* that ran */
    uint32_t flags;
};

/* A frame that is only a word. */
static inline struct frame frame_of_kind(enum function_kind kind, const char *name)
{
    return (struct frame){ .function = { .name = name, .kind = kind } };
}

/* One that is covered does not, since it is not shown. */
static inline bool frame_counts_as_unnamed(const struct frame *frame)
{
    return (frame->flags & (FRAME_IS_UNNAMED | FRAME_IS_COVERED)) == FRAME_IS_UNNAMED;
}

/* Follow the process name when a sample lacks its language frames. */
#define FRAME_LATE "[late sample]"
#define FRAME_UNREADABLE "[unreadable language frames]"

/* Among language frames alone, stands for a stack that has none. */
#define FRAME_NATIVE_CODE "[native code]"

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

/* The last frames of a stack in a dump, in this order. The first four are only their starts. */
#define FRAME_WAITS_FOR "[waits for "
#define FRAME_LOCK "[lock "
#define FRAME_HOLDER "[held by "
#define FRAME_DESCRIPTOR "[fd "
#define FRAME_DEADLOCK "[deadlock]"
#define FRAME_UNINTERRUPTIBLE "[uninterruptible]"
#define FRAME_STOPPED "[stopped]"
#define FRAME_RUNNING "[running]" /* or FRAME_SLEEPING, or FRAME_RUNNABLE */

/* Starts the note that names a cycle. */
#define NOTE_DEADLOCK "Deadlock in "

/* Come before the process, in the stacks of tasks that have no thread. */
#define FRAME_VIRTUAL_THREADS "[parked virtual threads]"
#define FRAME_ASYNCIO_TASKS "[waiting asyncio tasks]"
#define FRAME_GOROUTINES "[parked goroutines]"

/* Between a task's frames and those of one that it awaits. */
#define FRAME_AWAITED_TASK "[awaited task]"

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

/* Follow the process name in kind=alloc and heap: memory that is known by its page faults, and what
 * has no known owner. */
#define FRAME_FIRST_TOUCH "[first touch]"
#define FRAME_UNATTRIBUTED "[not attributed]"
#define FRAME_COLLECTED_HEAP "[garbage-collected heap, not attributed]"
#define FRAME_MOVED "[moved by the garbage collector]"
#define FRAME_MAPPED "[mapped files and shared memory]"

/* Ends a Go stack in kind=heap. */
#define FRAME_HEADROOM "[collector's headroom]"

/* End the stacks of kind=disk, as the first two of those do. */
#define FRAME_BUFFERED "[buffered write]"
#define FRAME_SYNC "[sync]"

/* In kind=lock and kind=offwake, the other side's stack follows one of these. */
#define FRAME_HELD_BY "[held by]"
#define FRAME_WOKEN_BY "[woken by]"

/* Stand in its place, as FRAME_STACKLESS may. A handler's frames follow the last two. */
#define FRAME_UNKNOWN_HOLDER "[unknown holder]"
#define FRAME_STILL_ASLEEP "[not woken yet]"
#define FRAME_OTHER_PROCESS "[another process]"
#define FRAME_OUTSIDE_TARGET "[another process, a timer or an interrupt]"
#define FRAME_TIMER "[timer]"
#define FRAME_INTERRUPT "[interrupt]"

/* In the frame of a thread, which is "name (tid 1234)". */
#define FRAME_THREAD_ID " (tid "

/* The group of the processes that are in no container. */
#define FRAME_NO_CONTAINER "[host]"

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

static inline bool frame_is_of_tasks(const char *frame)
{
    return *frame == '[' &&
           (!strcmp(frame, FRAME_VIRTUAL_THREADS) || !strcmp(frame, FRAME_ASYNCIO_TASKS) ||
            !strcmp(frame, FRAME_GOROUTINES));
}

static inline bool frame_starts_other_side(const char *frame)
{
    return *frame == '[' && (!strcmp(frame, FRAME_HELD_BY) || !strcmp(frame, FRAME_WOKEN_BY));
}

static inline bool frame_is_transfer(const char *frame)
{
    return *frame == '[' && (!strcmp(frame, FRAME_READ) || !strcmp(frame, FRAME_WRITE) ||
                             !strcmp(frame, FRAME_COPY) || !strcmp(frame, FRAME_BUFFERED) ||
                             !strcmp(frame, FRAME_SYNC));
}

/* Adds a name so that it stays one frame of one line: `;` becomes `:`, a line break a blank. */
static inline void frame_add_name(struct buffer *out, const char *name)
{
    for (; *name; name++)
        buffer_add_char(out, *name == ';' ? ':' : *name == '\n' || *name == '\r' ? ' ' : *name);
}
