/* A held thread's language stack, written as a capture and read back for its walk. It holds the
 * names themselves, since by then a function may be gone, or the whole process.
 *
 * Frames come innermost first, in runs. A run is what one call of the interpreter's loop is
 * running. */
#pragma once

#include "base/cursor.h"
#include "runtimes/interpreter/name_cache.h"
#include "runtimes/remote.h"
#include "process/walk.h"

enum {
    TRANSCRIPT_MAX_NAME_BYTES = 1024,
    TRANSCRIPT_RECENT = 32,
};

enum transcript_outcome {
    TRANSCRIPT_WHOLE,
    TRANSCRIPT_CUT, /* the outer frames would have kept the thread waiting too long */
    TRANSCRIPT_UNREADABLE,
};

struct transcript {
    struct glossary *glossary;
    struct remote *memory;
    struct buffer *out;
    size_t start, steps;
    enum transcript_outcome outcome;
    struct {
        uint64_t key;
        uint32_t offset;
    } recent[TRANSCRIPT_RECENT];
};

struct transcript_frame {
    /* Addresses that together tell this function from others. Those in the frame itself are best,
     * as they cost no further read. */
    uint64_t identity[3];
    unsigned current_line; /* needed only for lines=yes */
    /* Appends the function's name and then its file, each with a NUL, and gives its first line. It
     * is called only if they are not known. */
    bool (*describe)(const void *function, struct buffer *out, uint32_t *first_line);
    const void *function;
};

static inline struct transcript transcript_begin(struct glossary *glossary, struct remote *memory,
                                                 struct buffer *out)
{
    return (struct transcript){ glossary, memory, out, .start = out->size };
}

/* Whether to take another step. Every loop over the target's memory asks, and so is bounded. */
bool transcript_continues(struct transcript *transcript);

void transcript_add(struct transcript *transcript, const struct transcript_frame *frame);

/* `anchor` is an address within the loop's native frame, or 0 if the runtime keeps none. */
void transcript_end_run(struct transcript *transcript, uint64_t anchor);

static inline void transcript_reject(struct transcript *transcript)
{
    transcript->outcome = TRANSCRIPT_UNREADABLE;
}

/* A failed read of the memory rejects it too. */
void transcript_finish(struct transcript *transcript);

struct script_run {
    size_t first, end; /* in `names` */
    uint64_t anchor;
};

struct script_stack {
    ARRAY(name_id) names;
    ARRAY(struct script_run) runs;
};

/* Replaces what *stack holds. */
enum transcript_outcome transcript_read(struct cursor capture, struct walk *walk,
                                        struct script_stack *stack);
