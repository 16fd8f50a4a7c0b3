/* What the sampler tells the worker, in the order in which it happened. Times are CLOCK_MONOTONIC.
 */
#pragma once

#include "arch/registers.h"
#include "base/error.h"
#include "os/procfs.h"

enum feed_type {
    FEED_PROCESS,    /* struct feed_process */
    FEED_CGROUP,     /* struct feed_process: it has moved, and keeps its mappings */
    FEED_MAPPING,    /* struct feed_mapping */
    FEED_EXIT,       /* pid_t */
    FEED_PREPARED,   /* the first processes have been told; answer with CALL_READY */
    FEED_START,      /* struct feed_start */
    FEED_SAMPLE,     /* struct sample */
    FEED_CHARGE,     /* struct feed_charge */
    FEED_DISCARD,    /* uint32_t: a kept sample that will be charged no more */
    FEED_ALLOCATION, /* struct feed_allocation, of ipc/allocation.h */
    FEED_NOTE,       /* a string */
    FEED_SLOWDOWN,   /* unsigned: what the budget divides the rate by */
    FEED_LATENCY,    /* struct feed_latency */
    FEED_THREAD,     /* struct feed_thread */
    FEED_DUMP,       /* struct feed_dump */
    FEED_PROGRESS,   /* struct feed_progress */
    FEED_END,        /* struct feed_end */
};

/* A process is new, or has a new address space. Any earlier one of that pid is forgotten. */
struct feed_process {
    pid_t pid;
    pid_t forked_from;   /* whose mappings it starts with; itself after an exec; or 0 */
    char container[384]; /* its full name, or "" */
    char cgroup[];
};

/* Executable memory. It replaces whatever was mapped there. For an empty one see targets/maps.h. */
struct feed_mapping {
    pid_t pid;
    uint32_t file; /* for CALL_OPEN_MAPPED; 0 if anonymous, or if the file is out of reach */
    uint64_t start, end, offset;
    char path[]; /* in the process's root, or a name such as "[vdso]", or "" */
};

struct feed_start {
    uint64_t time_ns;
    uint64_t weight_per_count;
    char target[];
};

/* What a thread was doing, where its stack does not say. */
enum charge_reason {
    CHARGE_PLAIN,
    CHARGE_SLEEPING,
    CHARGE_RUNNABLE, /* for either of the next two reasons */
    CHARGE_PREEMPTED,
    CHARGE_WOKEN,
    CHARGE_NEW_THREAD,
    CHARGE_UNSAMPLED,
    CHARGE_STACKLESS,
    CHARGE_READ,
    CHARGE_WRITE,
    CHARGE_COPY,
    CHARGE_BUFFERED,
    CHARGE_SYNC,
};

/* Weight for a kept sample. Its times lie within one second of the wall clock. */
struct feed_charge {
    uint32_t kept;
    enum charge_reason reason;
    uint64_t from_ns, to_ns;
    uint64_t weight;
    uint32_t count;  /* of samples that it is shown as, spread evenly between those times */
    uint64_t second; /* for a kind that has a second value */
    /* It is an estimate, and the thread did other things too between those times. With no weight,
     * it only tells that a sleep began then. */
    bool is_spread;
};

/* The histogram of all calls up to this time. */
struct feed_latency {
    uint64_t time_ns;
    char text[];
};

/* A thread of the dump that is about to begin. */
struct feed_thread {
    pid_t pid, tid, inner_tid;
};

enum dump_step {
    DUMP_BEGIN,
    DUMP_ROUND_END, /* the worker answers in hold_slots.wants_again */
    DUMP_END,
};

struct feed_dump {
    uint64_t time_ns;
    enum dump_step step;
};

/* Every sample up to this time has been told. */
struct feed_progress {
    uint64_t time_ns;
    uint64_t lost; /* in all */
};

struct feed_end {
    struct feed_progress progress;
    uint64_t counted;  /* what the weights should add up to, or 0 if unknown */
    uint64_t counters; /* each of which may hold up to a period that has no sample yet */
    enum error_kind failure_kind;
    char failure[]; /* "" for success */
};

enum {
    SAMPLE_STACK_BYTES = 32 * 1024, /* what the kernel copies */
    SAMPLE_MAX_DEEP_BYTES = 8 * 1024 * 1024,
    SAMPLE_MAX_KERNEL_DEPTH = 256,
    SAMPLE_MAX_CAPTURE_BYTES = 128 * 1024,
};

enum sample_flag {
    SAMPLE_IN_KERNEL = 1 << 0,
    SAMPLE_KERNEL_CUT = 1 << 1, /* the kernel's own stack is deeper than it reports */
    SAMPLE_32_BIT = 1 << 2,
    SAMPLE_OF_BLOCKED = 1 << 3, /* read from /proc, which gives only some registers */
    SAMPLE_UNSEEN = 1 << 4,     /* the thread has a stack, but it could not be had */
    SAMPLE_OF_CLOCK = 1 << 5,   /* in kind=latency: it counts only if it is within the function */
    SAMPLE_OF_FAULT = 1 << 15,  /* in kind=alloc and heap: it is not of a probe */
    SAMPLE_AT_SWITCH = 1 << 8,  /* as the thread left its CPU */
    SAMPLE_OF_OWN_WAKES = 1 << 10, /* all wake-ups by the target are sampled, and no others */
    SAMPLE_OF_DISK_WRITE = 1 << 11,
    /* Of a waker. */
    SAMPLE_IN_INTERRUPT = 1 << 12,
    SAMPLE_IN_SOFT_INTERRUPT = 1 << 13,
    SAMPLE_OF_OUTSIDER = 1 << 16, /* see sampler/tracker_outsiders.h */
    SAMPLE_ANONYMOUS = 1 << 17,   /* it has no process, and at most the kernel's frames */
};

/* Followed by the kernel's return addresses, the stack from its pointer up, the capture, and
 * the text of /proc/PID/stack. */
struct sample {
    uint64_t time_ns;
    uint64_t weight;
    pid_t pid, tid;
    pid_t inner_tid;     /* in its own PID namespace; only in kind=lock */
    pid_t woken;         /* the thread that it is waking, or 0 */
    uint64_t watched_ns; /* since when every wake-up of that thread has been sampled */
    /* Likewise of the waker itself, if the woken thread is watched only at times; otherwise 0. */
    uint64_t waker_watched_ns;
    char process_name[COMM_BYTES], thread_name[COMM_BYTES];
    uint32_t flags;
    uint32_t kernel_depth;
    uint32_t stack_bytes; /* a multiple of 8 */
    uint32_t far_bytes;   /* the last of those, which are from `far_start` */
    uint64_t far_start;
    uint32_t capture_bytes;
    uint32_t kernel_text_bytes; /* in place of return addresses */
    uint32_t kept; /* unless 0, it has no weight yet: FEED_CHARGE names it by this number */
    /* With SAMPLE_OF_BLOCKED. */
    uint32_t arrivals;     /* on a CPU, in the thread's life */
    int16_t system_call;   /* that it is in, or -1 */
    char state;            /* as ps shows it; only in a dump */
    struct registers user; /* none known for a thread with no user mode */
    uint64_t kernel[];     /* innermost first */
};

static inline const uint8_t *sample_stack(const struct sample *sample)
{
    return (const uint8_t *)(sample->kernel + sample->kernel_depth);
}

/* What the language runtimes read from the heap; empty unless the thread was surely held. */
static inline const uint8_t *sample_capture(const struct sample *sample)
{
    return sample_stack(sample) + sample->stack_bytes;
}

static inline const char *sample_kernel_text(const struct sample *sample)
{
    return (const char *)sample_capture(sample) + sample->capture_bytes;
}

/* Of the system call that a blocked thread is in. */
static inline uint64_t sample_argument(const struct sample *sample, unsigned index)
{
    return sample->user.value[registers_in_system_call[index]];
}

static inline size_t sample_size(const struct sample *sample)
{
    return sizeof(*sample) + sample->kernel_depth * sizeof(uint64_t) + sample->stack_bytes +
           sample->capture_bytes + sample->kernel_text_bytes;
}
