/* Pairs the starts of calls with their ends, and keeps the histogram of their durations.
 *
 * An end has a record without a stack and, now and then, a twin with one, in either order. The
 * earlier of the two gives the time, so that copying a stack adds nothing to a duration. */
#pragma once

#include "kinds/calls/call_weights.h"
#include "model/latency.h"

/* Tells a call from all others that are under way in its process. */
struct call_mark {
    uint64_t place; /* a stack pointer, or a thread */
    uint32_t caller;
};

/* Set the subject and the costs in `latency`, and leave the rest zero. */
struct timing {
    struct latency latency;
    struct map open, threads;
    uint64_t next_told_ns;
    bool in_bursts;
    ARRAY(uint64_t) in_burst; /* durations, which count only by timing_repeat() */
    double odd_calls;         /* what rounding has left over */
    uint64_t outlasting;      /* calls that were still under way when their burst ended */
    uint64_t nested;          /* calls that had others within them */
};

/* If `may_resume`, a call that is under way there has only jumped back to its start. */
void timing_begin(struct timing *timing, const struct sample *sample, struct call_mark mark,
                  bool may_resume);

enum ending {
    ENDING_UNKNOWN, /* its start was not seen */
    ENDING_FIRST,
    ENDING_TWIN,
};

/* Enters the call in the weights, less the time of the timed calls within it. If `has_stack`, the
 * worker is to have the sample unless the ending is unknown. */
enum ending timing_end(struct timing *timing, struct call_weights *call_weights,
                       const struct taken *taken, struct call_mark mark, enum charge_reason reason,
                       bool has_stack);

/* As in struct call_bursts_setup. */
void timing_repeat(struct timing *timing, double times);
void timing_reset(struct timing *timing, bool in_bursts);

/* For a kind's advance(), record() and finish(). The histogram is sent as each second of the wall
 * clock passes, and at the end. */
void timing_advance(struct timing *timing, struct queue *queue, uint64_t time_ns);
void timing_follow(struct timing *timing, const struct ring_record *record);
void timing_finish(struct timing *timing, struct queue *queue, uint64_t end_ns);

void timing_release(struct timing *timing);
