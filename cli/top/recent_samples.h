/* The samples of the last seconds. */
#pragma once

#include "analysis/filter.h"
#include "blocks/block.h"
#include "model/profile.h"
#include "request/request.h"

struct sampled_second {
    uint64_t arrived_ns; /* monotonic */
    struct assembly *assembly;
};

struct recent_samples {
    const struct request *request; /* borrowed */
    struct detail detail;
    uint64_t span_ns;
    uint64_t scale; /* what a count weighs */
    ARRAY(struct sampled_second) seconds;
    uint64_t first_ns; /* when the first sample could have come */
};

void recent_samples_release(struct recent_samples *recent);

void recent_samples_add(struct recent_samples *recent, const struct block *block, const char *job,
                        const char *host);

/* Those that came within the span. The caller frees it. */
struct profile *recent_samples_profile(struct recent_samples *recent);
