/* One thread whose time is estimated. How long it ran, waited for a CPU and slept is exact, from
 * the scheduler's totals. Only where it did so is sampled:
 *
 *   - a look finds it blocked and takes a snapshot, which samples its sleeps by time;
 *   - a sleep that ends before it can be read is one of those that a burst of events has seen;
 *   - its time on a CPU has the stacks of the CPU clock. */
#pragma once

#include "kinds/waits/blocked_stack.h"
#include "kinds/waits/pool.h"

enum {
    TRIAL_US = 100,
    SETTLING_MS = 200, /* how often its time is charged, if it is looked at that often */
};

struct watched {
    struct thread_files files;
    struct schedstat totals, settled; /* at the last look; at the last settling */
    uint64_t looked_ns, settled_ns;
    uint64_t overrun_ns; /* how long after the end of its time `totals` were read */
    uint64_t named_ns;
    uint64_t gone_ns; /* when it was found to have ended; or 0 */
    bool keeps_files;
    bool has_run; /* since the last burst */
    bool was_looked_at;
    unsigned looks; /* since the last settling */

    /* Between the last two settlings, if `is_measured`. */
    bool is_measured;
    bool is_busy; /* it switched or ran enough for a burst to see it */
    double switches_a_second, ran_part, queued_part;

    /* For thread_table.c and polling.c. */
    uint64_t listed_ns, listed_ran_ns;
    bool in_round;

    /* The sleep that it was in at the last look, if `asleep`. */
    bool asleep;
    struct blocked_stack sleep;
    uint64_t sleep_since_ns, sleep_seen_ns, sleep_put_off_ns;
    unsigned sleep_looks;
    /* A look at a thread that switches very often tends to come just as it has blocked, and may
     * even hold up whoever is to wake it. So such a sleep counts only if it outlasts the look. */
    bool on_trial, is_hasty;

    struct pool seen;     /* sleeps that looks found and that have ended, weighed by time */
    uint64_t fleeting_ns; /* the weight of the looks that found it blocked too briefly */
    struct pool switched; /* waits that bursts saw */
    struct pool running;

    /* Time that has yet to find its stacks. */
    int64_t slept_ns;
    uint64_t unseen_ns, queued_ns, ran_ns;

    /* In a burst. */
    uint32_t leaving;
    uint64_t arrived_ns, sampled_ns, left_ns;
    size_t left_ring;
    uint64_t sampling_ns; /* that ring's, as it left */
    bool preempted;
    unsigned burst_samples;
};

/* NULL if it has gone. Its time is counted from `since_ns`. If it has run and waited to run for
 * less than `most_age_ns`, it is taken to have started then. */
struct watched *watched_new(struct waits *waits, pid_t pid, pid_t tid, uint64_t since_ns,
                            uint64_t most_age_ns);
void watched_free(struct waits *waits, struct watched *thread);

/* False, with `gone_ns` set, if it has gone. */
bool watched_look(struct waits *waits, struct watched *thread, uint64_t now);

/* Call it about TRIAL_US after a look that left the thread on trial. */
void watched_try(struct waits *waits, struct watched *thread);

/* How much of the end of each of its sleeps looks cannot read. */
uint64_t watched_blind_ns(const struct waits *waits, const struct watched *thread);

/* After a look: charges its time so far, about every SETTLING_MS. What has no stack yet is put off
 * for a while. */
void watched_settle_if_due(struct waits *waits, struct watched *thread, uint64_t now);

/* Charges all its time up to `end_ns`, with no new stack. If it has gone, it is taken to have gone
 * on as before since the last look. */
void watched_finish(struct waits *waits, struct watched *thread, uint64_t end_ns);
