/* Jobs of one host that sampled the same process at the same time, which a sum would count twice.
 *
 * Of two such jobs, one counts: a job on the whole host, or else the earlier. The other is left out
 * for those processes and seconds. Only jobs and processes with selected samples take part. */
#pragma once

#include "query/rollup.h"

struct overlap_job {
    char *id;
    struct rollup_span span;
    struct map pids;
    ARRAY(const struct overlap_job *) preferred; /* those that overlap it, and count in its place */
};

/* All zeros is none. */
struct overlaps {
    struct names *ids;
    ARRAY(struct overlap_job *) jobs; /* by the number of their id, less 1 */
};

void overlaps_release(struct overlaps *overlaps);

/* Finds or adds it. Jobs never move. */
struct overlap_job *overlaps_job(struct overlaps *overlaps, const char *id);

void overlaps_add_span(struct overlaps *overlaps, const char *id, struct rollup_span span);

static inline void overlap_job_add_process(struct overlap_job *job, uint32_t pid)
{
    map_set_number(&job->pids, pid, true);
}

/* Once all samples have been seen. Returns whether any may have to be left out. */
bool overlaps_find(struct overlaps *overlaps);

bool overlap_job_yields(const struct overlap_job *job, uint32_t pid, uint64_t second);
