/* Shared memory through which the worker takes part in holding a sampled thread. The worker can
 * write all of it, so to the sampler it holds wishes, to be bounded before use. */
#pragma once

#include "ipc/feed.h"
#include "ipc/pid_set.h"

enum mailbox_state {
    MAILBOX_CLOSED, /* no thread of the worker serves it */
    MAILBOX_IDLE,
    MAILBOX_ASKED,
};

/* One for each CPU. The sampler's holder puts a sample in; the worker's thread on that CPU answers
 * with what it read from the heap. */
struct mailbox {
    _Atomic uint32_t state;
    _Atomic bool awaited; /* the answer must wake the one who asked */
    _Atomic uint32_t capture_bytes;
    _Atomic uint64_t captured_ns; /* when the reading ended */
    uint64_t sample[(sizeof(struct sample) + SAMPLE_STACK_BYTES) / 8 + SAMPLE_MAX_KERNEL_DEPTH];
    uint8_t capture[SAMPLE_MAX_CAPTURE_BYTES];
};

enum {
    HOLD_SLOTS_STACK_TOPS = 8192,
    HOLD_SLOTS_FIRST_DEEP_BYTES = 2 << 20,
    HOLD_SLOTS_SHALLOW = 1, /* for a top: the kernel's copy is enough, wherever the stack is */
};

/* The inside of a huge frame near a thread's root, which no walk reads. Ruby has one of 1 MB in
 * each thread. A wrong one costs a truncated stack. */
struct stack_hole {
    _Atomic uint64_t start, end;
    _Atomic uint64_t top; /* it is in use only while this is the thread's */
    /* For the worker alone. */
    pid_t tid;
    int sightings; /* in a row; negative once a walk has needed what was left out */
};

struct hold_slots {
    /* How much of a stack to read at most; 0 while the kernel's copy has been enough. */
    _Atomic uint32_t deep_bytes;
    /* Where a thread's last whole stack ended, by tid modulo the size. A wrong entry costs a longer
     * read or one truncated stack. */
    _Atomic uint64_t stack_tops[HOLD_SLOTS_STACK_TOPS];
    struct stack_hole stack_holes[HOLD_SLOTS_STACK_TOPS];
    struct pid_set wants_capture;
    struct pid_set wants_again; /* the threads of a dump whose stacks are to be taken once more */
    _Atomic bool reads_memory;  /* the worker has met a language runtime */
    /* In kind=lock: the worker has met a lock that does not record its holder; and the sampler has
     * opened the events for that. */
    _Atomic bool wants_wakes, has_wakes;
    struct mailbox mailboxes[];
};

/* There is one more mailbox than CPUs, for threads that are blocked and need no holding.
 * `fd` is as for shared_memory_map(). */
struct error *hold_slots_new(size_t cpu_count, int *fd, struct hold_slots **out);

struct missing_stack {
    size_t bytes;     /* in all; those that are not far go on where the copy ends */
    size_t far_bytes; /* beyond a hole */
    uint64_t far_start;
};

/* What more of a thread's stack may be needed than the `bytes` from `sp` up. */
struct missing_stack hold_slots_missing_stack(const struct hold_slots *hold_slots, pid_t tid,
                                              uint64_t sp, size_t bytes);

/* How many of those `bytes` lie below the end of the thread's last whole stack, or its hole. */
size_t hold_slots_used_stack(const struct hold_slots *hold_slots, pid_t tid, uint64_t sp,
                             size_t bytes);

/* Has the worker answer the sample that was put in an idle mailbox. */
void mailbox_ask(struct mailbox *mailbox);

/* Waits for the answer, but only for some milliseconds. */
void mailbox_await(struct mailbox *mailbox);

struct answer {
    size_t bytes; /* of the capture; 0 if there is none yet */
    uint64_t time_ns;
};

struct answer mailbox_answer(const struct mailbox *mailbox);
