/* The labels of samples as Grafana sees them: those of model/labels.h but `tid`, and those below.
 * Every value is valid UTF-8. */
#pragma once

#include "history/catalog.h"
#include "query/selector.h"

/* NAME:SAMPLE_TYPE:SAMPLE_UNIT:PERIOD_TYPE:PERIOD_UNIT */
#define LABEL_PROFILE_TYPE SELECTOR_TYPE_LABEL
#define LABEL_SERVICE "service_name"
#define LABEL_JOB_NAME "name"

/* What a job's samples share. */
struct series_job {
    struct buffer sets[2]; /* of labels, for each of their values */
    unsigned value_count;  /* 0 for a kind that this release does not know */
    bool samples_whole_host;
};

void series_job_init(struct series_job *series_job, const struct listed_job *job, const char *host);
void series_job_release(struct series_job *series_job);

/* Puts all labels of an entry in `set`, in place of what was there. */
void series_labels_of(const struct buffer *job_set, const struct block *block,
                      const struct block_entry *entry, struct buffer *set);

static inline uint64_t series_value(const struct block_entry *entry, unsigned value)
{
    return value ? entry->second : entry->weight;
}
