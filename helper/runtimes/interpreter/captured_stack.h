/* A held thread's language stack, written as a capture and read back for its walk. It holds the
 * names themselves, since by then a function may be gone, or the whole process.
 *
 * Frames come innermost first, in runs. A run is what one call of the interpreter's loop is
 * running. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "process/walk.h"
#include "runtimes/interpreter/name_cache.h"
#include "runtimes/remote.h"

enum {
    CAPTURED_STACK_MAX_NAME_BYTES = 1024,
    CAPTURED_STACK_RECENT = 32,
};

enum captured_stack_outcome {
    CAPTURED_STACK_WHOLE,
    CAPTURED_STACK_CUT, /* the outer frames would have kept the thread waiting too long */
    CAPTURED_STACK_UNREADABLE,
};

struct captured_stack {
    struct name_cache *name_cache;
    struct remote *memory;
    struct buffer *out;
    size_t start, steps;
    enum captured_stack_outcome outcome;
    struct {
        uint64_t key;
        uint32_t offset;
    } recent[CAPTURED_STACK_RECENT];
};

/* Where a frame is in its function, in the runtime's own terms. Finding the line would take more
 * reads, so that is left until the thread runs again. */
struct code_position {
    uint64_t code, instruction;
};

struct captured_stack_frame {
    /* Addresses that together tell this function from others. Those in the frame itself are best,
     * as they cost no further read. */
    uint64_t identity[3];
    struct code_position position;
    /* Appends the function's name and then its file, each with a NUL, and gives its first line. It
     * is called only if they are not known. */
    bool (*describe)(const void *function, struct buffer *out, uint32_t *first_line);
    const void *function;
};

static inline struct captured_stack captured_stack_begin(struct name_cache *name_cache,
                                                         struct remote *memory, struct buffer *out)
{
    return (struct captured_stack){ name_cache, memory, out, .start = out->size };
}

/* Whether to take another step. Every loop over the target's memory asks, and so is bounded. */
bool captured_stack_continues(struct captured_stack *captured_stack);

void captured_stack_add(struct captured_stack *captured_stack,
                        const struct captured_stack_frame *frame);

/* `anchor` is an address within the loop's native frame, or 0 if the runtime keeps none. */
void captured_stack_end_run(struct captured_stack *captured_stack, uint64_t anchor);

static inline void captured_stack_reject(struct captured_stack *captured_stack)
{
    captured_stack->outcome = CAPTURED_STACK_UNREADABLE;
}

/* A failed read of the memory rejects it too. */
void captured_stack_finish(struct captured_stack *captured_stack);

struct script_run {
    size_t first, end; /* in `names` */
    uint64_t anchor;
};

struct script_stack {
    /* Optional: the line at that position, or 0. The code may have been freed since the sample, so
     * this checks that it is still that of `frame`. */
    unsigned (*find_line)(const void *runtime, struct remote *memory, struct code_position position,
                          const struct source_frame *frame);
    const void *runtime;
    struct remote *memory;
    struct map known_frames; /* by a hash of description and position */

    ARRAY(frame_id) names;
    ARRAY(struct script_run) runs;
};

void script_stack_release(struct script_stack *stack);

/* For find_line(): whether `describe` still gives the name, file and first line of `frame`. */
bool captured_stack_describes(bool (*describe)(const void *, struct buffer *, uint32_t *),
                              const void *function, const struct source_frame *frame);

/* Replaces the names and runs that *stack holds. */
enum captured_stack_outcome captured_stack_read(struct cursor capture, struct walk *walk,
                                                struct script_stack *stack);
