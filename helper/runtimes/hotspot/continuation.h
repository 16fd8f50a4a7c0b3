/* Virtual threads, from Java 21 on. One that is resumed gets back only its innermost frames. The
 * others stay in chunks on the Java heap until it returns to them, so they are read in the hold. */
#pragma once
#include "runtimes/hotspot/heap.h"

enum {
    /* Of the frame in which a carrier thread enters a continuation, less its return address and
     * saved frame pointer. */
    CONTINUATION_ENTRY_BYTES = 64
};

/* All zeros is a VM that has had no virtual thread. */
struct continuations {
    uint64_t checked_ns;
    uint64_t continuation_class, chunk_class;

    /* The rest does not change once continuations_appear() has returned true. */
    struct {
        uint32_t tail, parent, size, sp, bottom, argument_words, stack;
    } at;
    struct heap heap;
};

/* Whether the VM has begun to use them, and they can be read. It looks only now and then. */
bool continuations_appear(struct continuations *all, const struct vm *vm, uint64_t time_ns);

/* Appends a stack_copy for each of its chunks, as below. False if they cannot be read, or need more
 * than `room` bytes. */
bool continuations_copy_chunks(const struct continuations *all, struct remote *memory,
                               uint64_t continuation, size_t room, struct buffer *out);

/* Appends the address of the thread's entry frame, and a stack_copy for each chunk with frames,
 * innermost first. A copy runs from the saved frame pointer and the pc of its first frame up to the
 * end of its last. Appends nothing unless the thread runs a continuation that has been resumed. */
void continuations_capture(const struct continuations *all, const struct vm *vm,
                           const struct sample *sample, struct remote *memory, struct buffer *out);
