/* Accounts for every moment of each thread, from the records of its switches.
 *
 * A wait has the stack that was sampled as the thread left its CPU, or a snapshot if it left before
 * the job began. It is charged as it ends and at each full second. */
#pragma once

#include "kinds/waits/waits.h"

struct following;

/* The events are attached, and their records from `now` on will be passed to it. */
struct following *following_begin(struct waits *waits, uint64_t now);

/* As in struct kind. */
void following_advance(struct following *all, uint64_t time_ns);
bool following_sample(struct following *all, const struct taken *taken);
void following_record(struct following *all, const struct ring_record *record, struct cursor body);
void following_tick(struct following *all, uint64_t now, uint64_t *next_ns);

size_t following_thread_count(const struct following *all);

/* Charges everything up to `end_ns`, and frees it. */
void following_end(struct following *all, uint64_t end_ns);
