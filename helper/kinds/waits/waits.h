/* kind=offcpu and kind=wall account for threads' time in one of two ways: by following every switch
 * (following.h), or, when that would cost too much, by looking at them now and then (polling.h).
 * This is what the two share. */
#pragma once

#include "kinds/waits/proc_scan.h"
#include "kinds/waits/thread_files.h"

struct waits {
    struct sampler *sampler;
    bool with_cpu;         /* kind=wall */
    bool samples_switches; /* the kernel lets us have the stack at a switch */
    uint64_t min_wait_ns;
    struct wake_events *wakes; /* NULL unless wakers are sampled */
    uint32_t switch_flags;     /* for the samples of switches that are followed */
    struct proc_scan proc_scan;
    bool hurried; /* many threads await a snapshot, so language frames are left for a retake */
    bool told_of_refusal;
    bool is_for_dump;    /* snapshots tell one sort of sleep from another, and can be retaken */
    bool spares_futexes; /* but of a wait on a futex they read neither that nor the kernel's frames
                          */
    uint64_t odd_ns;
    struct sample *scratch; /* room for the largest */
    uint64_t snapshot_ns;   /* about how long a thread must stay blocked for one to succeed */
    uint64_t look_ns;       /* between two looks at the present thread */
    size_t spare_files;     /* how many more threads may keep their files open */
    uint64_t snapshots;
    uint64_t charged_ns, stackless_ns;
};

/* What following a target would cost depends on this. */
struct waits_load {
    size_t threads;
    double switches_a_second;
};

/* Whether /proc has what snapshots need. */
struct error *waits_check_kernel(void);

/* Puts the plan's events on one thread, whose files are open, while the job has no others. */
void waits_attach_thread(struct waits *waits, struct thread_files *files);

/* Whole microseconds, as folded text shows them. What is cut off goes to the next one. */
uint64_t waits_round(struct waits *waits, uint64_t weight_ns);

/* Charges `weight_ns` of the time between two moments to a kept stack. */
void waits_charge(struct waits *waits, uint32_t kept, enum charge_reason reason, uint64_t from_ns,
                  uint64_t to_ns, uint64_t weight_ns);

/* Likewise for an estimate, of which it is not known when between those moments it was spent. */
void waits_spread(struct waits *waits, uint32_t kept, enum charge_reason reason, uint64_t from_ns,
                  uint64_t to_ns, uint64_t weight_ns);

/* Keeps a stack of nothing but the thread's names, and [truncated] if it has more that is `unseen`.
 */
uint32_t waits_keep_bare(struct waits *waits, pid_t pid, pid_t tid, bool unseen);

/* Discards *kept, and puts another in its place. */
void waits_replace(struct waits *waits, uint32_t *kept, uint32_t by);
