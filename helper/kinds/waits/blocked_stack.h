/* The stack of a thread that is blocked, read through /proc with no event and without stopping it.
 * It counts only if the scheduler's totals show that the thread did not run meanwhile. */
#pragma once

#include "kinds/waits/thread_files.h"
#include "kinds/waits/waits.h"

/* A kept stack of a blocked thread, with what is needed to tell whether a better one can be had. */
struct blocked_stack {
    uint32_t kept;
    uint32_t stack_bytes;
    uint64_t sp;
    bool captured;
    uint8_t retakes;
};

enum sighting {
    SEEN_BLOCKED,
    SEEN_FLEETING, /* blocked, but it ran on before it could be read */
    SEEN_RUNNABLE, /* on a CPU, or waiting for one */
    SEEN_GONE,
};

/* `before` was read just now. Fills in *out for SEEN_BLOCKED. */
enum sighting blocked_stack_take(struct waits *waits, struct thread_files *files,
                                 const struct schedstat *before, struct blocked_stack *out);

/* Whether the worker has since asked for language frames, or for more of the stack. */
bool blocked_stack_falls_short(const struct waits *waits, const struct blocked_stack *blocked_stack,
                               pid_t pid, pid_t tid);
