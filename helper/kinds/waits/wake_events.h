/* The events that sample whoever wakes one of the target's threads.
 *
 * A waker can be anywhere, so they are on every CPU, with a filter for the threads that are woken.
 * While threads are polled, those that seldom wake stay in the filter, busier ones take turns, and
 * the rest are in it during bursts. A job that may see only its owner's processes has the events on
 * the target's own threads instead, as one more source of its plan. */
#pragma once

#include "kinds/waits/thread_table.h"

struct wake_events;

/* Fails if this kernel, or the job's rights, allow none. It opens nothing yet. */
struct error *wake_events_new(struct waits *waits, struct wake_events **out);
void wake_events_free(struct wake_events *wakes);

/* Whether they are on the target's own threads. The caller then adds the source to its plans. */
bool wake_events_are_own(const struct wake_events *wakes);
struct event_source wake_events_source(const struct wake_events *wakes);

/* Opens them, or brings them up to date if that is due. `polled` is NULL while every switch is
 * followed. Call it between drains. */
struct error *wake_events_update(struct wake_events *wakes, const struct thread_table *polled,
                                 uint64_t now);

void wake_events_set_burst(struct wake_events *wakes, bool under_way);

/* For a kind's record(). */
void wake_events_follow(struct wake_events *wakes, const struct ring_record *record,
                        struct cursor body);

/* For a sample of these events: returns whether the worker is to have it, having taken out what the
 * job's owner may not see. */
bool wake_events_sample(struct wake_events *wakes, const struct taken *taken);

/* Whether they have taken more samples than following every switch allows. */
bool wake_events_are_overdrawn(const struct wake_events *wakes);
