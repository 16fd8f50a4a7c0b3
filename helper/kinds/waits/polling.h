/* Estimates threads' time by looking at them in turn (watched.h), which costs a thread nothing
 * however often it switches. The collector's own cost is fixed (cpu_share.h): with more threads,
 * each one's turn comes more seldom, and each look stands for more time. */
#pragma once

#include "kinds/waits/thread_table.h"

struct polling;

struct polling *polling_begin(struct waits *waits, uint64_t now);

/* As in struct kind. */
bool polling_sample(struct polling *all, const struct taken *taken);
void polling_record(struct polling *all, const struct ring_record *record, size_t ring);
void polling_tick(struct polling *all, uint64_t now, uint64_t *next_ns);

/* As of each thread's last looks. */
const struct thread_table *polling_table(const struct polling *all);

struct waits_load polling_load(const struct polling *all);

/* Closes the events of a burst, if one is under way. */
void polling_end_burst(struct polling *all);

/* Charges everything up to `end_ns`, and frees it. */
void polling_end(struct polling *all, uint64_t end_ns);
