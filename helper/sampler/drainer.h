/* Empties the rings in the order of time, and queues for the worker what it may see. */
#pragma once

#include "perf/holder.h"
#include "sampler/kind.h"
#include "sampler/tracker.h"

struct drainer {
    const struct kind *kind;
    void *kind_state;
    struct events *events;
    struct tracker *tracker;
    struct queue *queue;
    struct holders *holders;   /* NULL until threads are held */
    uint64_t start_ns, end_ns; /* only samples between these count */

    uint64_t drained_ns;      /* every record up to here has been handled */
    unsigned fullest_percent; /* of any ring, at the last drain */
    struct {
        uint64_t in_rings, in_queue, throttled; /* samples */
        uint64_t records;                       /* of any type, in the rings */
    } lost;
    bool losses_are_estimated; /* the kind makes up for full rings, so no sample is missing */
    struct {
        double samples, records;
    } recent;         /* those read, with earlier drains' counting for less and less */
    uint64_t foreign; /* samples of processes outside our PID namespace */
    uint64_t exits;   /* of threads */
    /* Of the samples between the end and the moment when the events were disabled. */
    uint64_t weight_after_end;

    bool met_deep_stack; /* of a first thread, longer than the kernel's copy */

    struct reading *readings; /* room for one of each ring */
    uint32_t last_kept;
    ARRAY(struct hold *) undecided;
    struct map throttled_since; /* by event */
};

void drainer_drain(struct drainer *drainer);

/* The kernel counts the records that it could not write, and not which were samples. They are taken
 * to be as much of them as of the records just before. */
void drainer_lose_records(struct drainer *drainer, uint64_t records);

/* That share. */
double drainer_sample_share(const struct drainer *drainer);

/* Has the worker keep the sample's stack, to be charged later, and takes its weight away. Returns
 * the number to charge it by, which is never 0 and must be discarded in the end. */
uint32_t drainer_keep(struct drainer *drainer, struct sample *sample);

/* Both do nothing for a number of 0. */
void drainer_charge(struct drainer *drainer, struct feed_charge charge);
void drainer_discard(struct drainer *drainer, uint32_t kept);

/* For a sample that came from no ring: names it, keeps it, and queues it. Returns 0 if the worker
 * is not to see it. */
uint32_t drainer_keep_own(struct drainer *drainer, struct sample *sample);

/* The last drain, once the events are disabled and the holders have stopped. */
void drainer_finish(struct drainer *drainer);

void drainer_release(struct drainer *drainer);

static inline uint64_t drainer_lost(const struct drainer *drainer)
{
    return drainer->lost.in_rings + drainer->lost.in_queue + drainer->lost.throttled;
}
