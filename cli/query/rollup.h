/* Samples without their stacks: a weight for each set of labels and each second. It answers all but
 * flame graphs, and is small enough to cache. */
#pragma once

#include "query/series_labels.h"

/* A time during which a job is known to have sampled. */
struct rollup_span {
    uint64_t from_ns, until_ns;
    name_id job;
    uint32_t samples_whole_host;
};

struct rollup_point {
    name_id set;
    uint32_t second; /* since 1970 */
    uint64_t weight;
};

/* All zeros is empty. */
struct rollup {
    struct names *texts; /* sets of labels, and jobs' ids */
    ARRAY(struct rollup_span) spans;
    ARRAY(struct rollup_point) points;
};

void rollup_release(struct rollup *rollup);
DEFINE_AUTO_VALUE(rollup_release, struct rollup)

/* `span.job` is ignored. */
void rollup_add_span(struct rollup *rollup, const char *job, struct rollup_span span);

void rollup_add_block(struct rollup *rollup, const struct series_job *job,
                      const struct block *block);

/* Adds the spans of `part`, and its points within the window. */
void rollup_add_part(struct rollup *rollup, const struct rollup *part, struct window window);

/* In common/shared_cache.h. The first fills an empty rollup. */
bool rollup_recall(const struct buffer *key, struct rollup *rollup);
void rollup_remember(const struct buffer *key, const struct rollup *rollup);

static inline bool rollup_point_is_in(const struct rollup_point *point, struct window window)
{
    uint64_t time_ns = point->second * NS_PER_SECOND;
    return time_ns >= window.start_ns && time_ns < window.end_ns;
}
