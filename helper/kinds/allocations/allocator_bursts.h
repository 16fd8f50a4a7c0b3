/* Keeps the probes on allocators within overhead=, and says how many calls each one that they have
 * seen stands for.
 *
 * Every call is taken for as long as that is cheap enough. Beyond it the probes are set only for
 * bursts at random moments, in which every call is taken with its stack. */
#pragma once

#include "kinds/allocations/allocator_calls.h"
#include "kinds/allocations/burst_clock.h"
#include "kinds/allocations/thread_times.h"
#include "kinds/overhead.h"

enum allocator_stage {
    ALLOCATOR_EXACT,
    ALLOCATOR_PAUSE,
    ALLOCATOR_BURST,
};

/* Set the fields up to `awaits_frees`, and leave the rest zero. */
struct allocator_bursts {
    struct sampler *sampler;
    struct allocator_calls *calls;
    struct overhead overhead;
    /* Gives the target the events that suit a stage. */
    struct error *(*attach)(void *context, enum allocator_stage stage);
    void *context;
    bool awaits_frees; /* so the blocks of a burst's last part do not count */

    enum allocator_stage stage;
    struct burst_clock clock;
    struct thread_times times;
    uint64_t until_ns, due_ns; /* the ends of the burst, and of the pause */
    uint64_t length_ns;        /* of the next burst */
    uint64_t cost_ns;          /* of this one */
    uint64_t setup_ns;         /* that it took to set its probes */
    uint64_t last_record_ns, calm_ns;
    uint64_t left_exact_ns, estimated_ns;
    uint64_t covered_cpu_ns, taken_calls;
    double all_calls;
};

/* Whether a record of that time counts. */
static inline bool allocator_bursts_wants(const struct allocator_bursts *bursts, uint64_t time_ns)
{
    return bursts->stage == ALLOCATOR_EXACT ||
           (bursts->stage == ALLOCATOR_BURST && time_ns < bursts->until_ns);
}

/* Enters what a record has cost its thread. */
void allocator_bursts_spend(struct allocator_bursts *bursts, uint64_t time_ns, uint64_t cost_ns);

/* Ends a burst, if one is under way, and takes the probes off until the plan is next attached. */
struct error *allocator_bursts_suspend(struct allocator_bursts *bursts);

/* For a kind's record(), tick() and finish(). */
void allocator_bursts_follow(struct allocator_bursts *bursts, const struct ring_record *record);
struct error *allocator_bursts_tick(struct allocator_bursts *bursts, uint64_t now,
                                    uint64_t *next_ns);
void allocator_bursts_finish(struct allocator_bursts *bursts, uint64_t end_ns);

void allocator_bursts_release(struct allocator_bursts *bursts);
