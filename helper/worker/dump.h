/* The worker's half of kind=dump: keeps each thread's best stack, works out what it waits for, and
 * at the end hands all of them to the tally, with frames that say so. */
#pragma once

#include "worker/attachments.h"
#include "worker/tally.h"

struct dump;

/* All are borrowed. */
struct dump *dump_new(const struct worker_setup *setup, const struct map *processes,
                      struct attachments *attachments, struct tally *tally, struct walk *walk);

void dump_add_thread(struct dump *dump, const struct feed_thread *news);

/* Just after the walk. */
void dump_add_stack(struct dump *dump, const struct composed *stack);

void dump_step(struct dump *dump, const struct feed_dump *news);
