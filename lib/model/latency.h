/* How long calls took: a histogram of all of them, counted or estimated.
 *
 * It travels and is stored as one line of text, which has no part that a reader must know:
 *
 *   1 sum=NS min=NS max=NS cost=NS noise=NS overhead=NS unpaired=N buckets=FROM:N,FROM:N of=WHAT
 *
 * The 1 is the version. FROM is the shortest duration of a bucket, in nanoseconds. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

enum {
    LATENCY_STEP_BITS = 5, /* each power of two has 32 buckets, so percentiles are within 1.6% */
    LATENCY_POWERS = 50,   /* longer calls, of 13 days, share the last bucket */
    LATENCY_BUCKETS = (LATENCY_POWERS - LATENCY_STEP_BITS + 1) << LATENCY_STEP_BITS,
    LATENCY_SUBJECT_BYTES = 256,
    LATENCY_MAX_TEXT_BYTES = 65536,
};

/* All zeros is empty. */
struct latency {
    char subject[LATENCY_SUBJECT_BYTES]; /* the function, or which system calls */
    uint64_t count, sum_ns, min_ns, max_ns;
    uint64_t cost_ns;     /* what the probes add to a duration, and has been taken off each */
    uint64_t noise_ns;    /* how far that cost varies */
    uint64_t overhead_ns; /* by how much they slow each call in all */
    uint64_t unpaired;    /* calls that were not seen to return, and are not in `count` */
    uint64_t buckets[LATENCY_BUCKETS];
};

/* Adds so many calls of that duration. */
void latency_add(struct latency *latency, uint64_t ns, uint64_t calls);

/* The shortest duration of a bucket, which may be LATENCY_BUCKETS. */
uint64_t latency_bucket_ns(size_t bucket);

/* The duration that this percentage of the calls did not exceed; 0 if there were none. */
uint64_t latency_percentile_ns(const struct latency *latency, double percent);

static inline uint64_t latency_mean_ns(const struct latency *latency)
{
    return latency->count ? latency->sum_ns / latency->count : 0;
}

/* Whether the usual call is too short to be told from the probes' own cost. */
static inline bool latency_is_below_noise(const struct latency *latency)
{
    return latency->count && latency_percentile_ns(latency, 50) < latency->noise_ns;
}

/* Leaves the calls since `earlier`, a state that the same histogram once had. The minimum and
 * maximum may then be only as exact as a bucket. */
void latency_subtract(struct latency *latency, const struct latency *earlier);

/* The caller frees it. */
char *latency_format(const struct latency *latency);

/* False, with `out` empty, for NULL, damaged text or a later version. */
bool latency_parse(const char *text, struct latency *out);

/* Adds one histogram in text to another. Either may be NULL. */
void latency_merge(char **sum, const char *added);
