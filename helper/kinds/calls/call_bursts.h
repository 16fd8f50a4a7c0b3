/* Keeps the kinds that follow calls within overhead=.
 *
 * Every call is taken for as long as that is cheap enough. Beyond it the events are on only for
 * short bursts at random moments, and the calls of each burst also stand for half of the pause
 * before it and half of the pause after. A burst's length is set before it begins, so that it does
 * not depend on what the target does in it. */
#pragma once

#include "kinds/calls/call_rate.h"
#include "kinds/overhead.h"
#include "sampler/sampler.h"

enum call_stage {
    CALLS_EXACT,
    CALLS_PAUSE,
    CALLS_BURST,
};

struct call_bursts_setup {
    struct sampler *sampler; /* whose first source takes the stacks */
    void *state;
    /* Counts the calls of the latest burst so many more times. */
    void (*repeat)(void *state, double times);
    /* Forgets them, and the calls that are under way. Sets whether a burst is to follow. */
    void (*reset)(void *state, bool in_bursts);
    /* Whether a call that began in the burst has yet to end. May be NULL. */
    bool (*is_waiting)(const void *state);
    /* What a tracepoint costs for each call while it is set up and taken down. */
    uint64_t dormant_ns;
};

struct call_bursts {
    struct call_bursts_setup setup;
    struct event_source between; /* what runs in the pauses; its owner may change it */
    struct overhead overhead;
    enum call_stage stage;
    struct event_plan plan; /* that takes calls */
    struct call_rate rate;
    uint64_t from_ns, until_ns; /* the calls of this time count */
    uint64_t due_ns;            /* the end of the pause */
    uint64_t length_ns;         /* of the next burst */
    uint64_t cost_ns, calls;    /* of this burst; at first, of the job */
    uint64_t setup_ns;
    uint64_t displaced_ns; /* in the last burst; during one, the total as it began */
    double unslowed_ns;    /* how long the last burst's calls would have taken without us */
    uint64_t calm_ns;      /* for how long taking every call would have been cheap */
    uint64_t estimated_ns, taken_calls, last_record_ns;
    double all_calls;
};

void call_bursts_init(struct call_bursts *bursts, struct call_bursts_setup setup);
void call_bursts_release(struct call_bursts *bursts);

/* Enters what a sample has cost its thread. */
void call_bursts_spend(struct call_bursts *bursts, const struct sample *sample, uint64_t cost_ns);

/* Whether a call that begins at that time, or that is seen only as it ends then, counts. */
static inline bool call_bursts_wants(const struct call_bursts *bursts, uint64_t time_ns)
{
    return bursts->stage == CALLS_EXACT ||
           (bursts->stage == CALLS_BURST && time_ns < bursts->until_ns);
}

/* Once for each call that counts. `in_proc_io` is whether /proc/PID/io counts such a call too. */
void call_bursts_count(struct call_bursts *bursts, const struct sample *sample, bool in_proc_io);

/* For a kind's record(), tick() and finish(). */
void call_bursts_follow(struct call_bursts *bursts, const struct ring_record *record);
struct error *call_bursts_tick(struct call_bursts *bursts, uint64_t now, uint64_t *next_ns);
void call_bursts_finish(struct call_bursts *bursts, uint64_t end_ns);
