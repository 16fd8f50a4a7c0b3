/* The records that Go's runtime keeps of its own allocations: for each stack and size, how many
 * sampled objects were allocated and freed. See runtime/mprof.go. Reading costs the target nothing.
 */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "runtimes/remote.h"
#include "symbols/image.h"

/* In sampled objects. */
struct go_counts {
    uint64_t allocated;
    uint64_t published, freed; /* as of the last collection that has been swept */
};

struct go_bucket {
    uint64_t address, object_bytes;
    size_t first_pc, depth; /* in `pcs` */
    struct go_counts at_start, now;
    uint64_t last_published; /* by the latest collections that a reading has found */
    uint64_t taken;          /* of `allocated` */
};

/* All zeros has not been looked for. */
struct go_records {
    uint64_t head_address; /* of runtime.mbuckets; 0 until there is a bucket to know it by */
    uint64_t rate_address;
    uint64_t rate; /* bytes to a sample; 0 if the runtime keeps no records */
    uint64_t newest;
    unsigned cycle_words; /* 0 until known */
    ARRAY(struct go_bucket) buckets;
    ARRAY(uint64_t) pcs; /* return addresses, innermost first, one for each inlined call too */
    bool has_collected;  /* since the start */
};

struct go_target {
    struct image *image;
    uint64_t bias;
    struct remote *memory;
};

/* Brings them up to date. False, with no harm done, if the process has ended. */
bool go_records_read(struct go_records *records, struct go_target target);

/* What has been read so far is from before the job. */
void go_records_start(struct go_records *records);

/* How many objects each sampled one stands for. */
double go_records_times(const struct go_records *records, const struct go_bucket *bucket);

/* The sampled objects that were allocated since the last call, or the start. */
uint64_t go_bucket_take_allocated(struct go_bucket *bucket);

/* Those that were allocated since the start, and that the last collection has left. */
uint64_t go_bucket_held(const struct go_bucket *bucket);

void go_records_release(struct go_records *records);
