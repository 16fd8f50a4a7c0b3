/* Buffered writes: the pages that each thread dirtied, charged as soon as their number is known. */
#pragma once

#include "kinds/disk/folio_sizes.h"
#include "sampler/sampler.h"

/* Set `sampler`, and leave the rest zero. */
struct dirty_pages {
    struct sampler *sampler;
    struct map threads; /* by tid */
    struct folio_belief belief;
    uint64_t bytes;
};

void dirty_pages_release(struct dirty_pages *pages);

/* Keeps the sample. */
void dirty_pages_add(struct dirty_pages *pages, struct sample *sample, struct dirtied folios);

/* The thread has written in another way, which /proc counts too. */
void dirty_pages_note_other_write(struct dirty_pages *pages, pid_t tid);

/* Call it just after a drain. */
void dirty_pages_charge(struct dirty_pages *pages, uint64_t now, bool is_last);
