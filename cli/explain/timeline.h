/* An archive's samples over time, their peaks, and what sets each peak apart. */
#pragma once

#include "explain/activity_reader.h"

#include "base/json.h"

struct explained_peak {
    struct interval time;
    double height, usual;         /* weights per second */
    double own_height, own_usual; /* of its function */
    const struct listed_job *job;
    char *function, *path; /* as report.h spells them; NULL if nothing rose */
    json_t *attribution;   /* as report.h gives it */
};

/* All zeros is empty. */
struct timeline {
    struct archived_activity read;
    uint64_t start_ns, step_ns;
    size_t count;
    double *load; /* the weight per second in each step, or NAN where nothing was profiled */
    double usual;
    ARRAY(struct explained_peak) peaks; /* highest first */
    size_t unlisted_peaks;
};

void timeline_release(struct timeline *timeline);
DEFINE_AUTO_VALUE(timeline_release, struct timeline)

/* Release `timeline` after a failure too. */
struct error *timeline_read(struct archives *archives, struct selection selection,
                            struct timeline *timeline);

/* `replay` is a command line that selects the same archives and labels. */
void timeline_add_text(const struct timeline *timeline, const char *replay, size_t columns,
                       struct buffer *out);
void timeline_add_json(const struct timeline *timeline, const char *replay, struct buffer *out);
