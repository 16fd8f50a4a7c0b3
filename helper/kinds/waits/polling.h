/* Estimates threads' time by looking at each of them often, which costs a thread nothing however
 * often it switches. While the job's own events are detached, others are put on busy threads for a
 * moment now and then: a burst, to see the stacks that a look cannot. See watched.h. */
#pragma once

#include "kinds/waits/waits.h"

struct polling;

struct polling *polling_begin(struct waits *waits, uint64_t now);

/* As in struct kind. */
bool polling_sample(struct polling *all, const struct taken *taken);
void polling_record(struct polling *all, const struct ring_record *record, size_t ring);
void polling_tick(struct polling *all, uint64_t now, uint64_t *next_ns);

/* How often the threads have got a CPU so far. */
uint64_t polling_arrivals(const struct polling *all);

/* Closes the events of a burst, if one is under way. */
void polling_end_burst(struct polling *all);

/* Charges everything up to `end_ns`, and frees it. */
void polling_end(struct polling *all, uint64_t end_ns);
